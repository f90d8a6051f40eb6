# A cluster of three gateways on one host. docs/operations.md has the commands.
# Every port needs a sign-in and is published on the host's loopback only. Add TLS before you open one further.
name: varve

x-gateway: &gateway
  image: varve:local
  pull_policy: never
  environment:
    VARVE_CATALOG: postgres://varve@postgres/varve
    VARVE_ARCHIVE: s3://varve/cluster
    VARVE_S3_ENDPOINT: http://minio:9000
    VARVE_PROTOCOL: sasl_plaintext
    VARVE_ADMIN_HOST: 0.0.0.0
    VARVE_LOCAL_SIZE: 2GiB
    PGPASSWORD: &database-password ${POSTGRES_PASSWORD:?Set it in deploy/.env}
    AWS_REGION: us-east-1
    AWS_ACCESS_KEY_ID: varve
    AWS_SECRET_ACCESS_KEY: &bucket-password ${MINIO_PASSWORD:?Set it in deploy/.env, with 8 characters or more}
  depends_on:
    postgres: { condition: service_healthy }
    minio: { condition: service_healthy }
  networks: [default, storage]
  restart: unless-stopped
  # A stop hands over for up to 20 s, and offloads for up to 30 s.
  stop_grace_period: 60s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']
  ulimits: { nofile: 65536 }

services:
  # Containers, and the gateways among themselves, use gateway-N:9092. Clients on the host use the second listener.
  gateway-1:
    <<: *gateway
    build: { context: .., dockerfile: deploy/Dockerfile }
    pull_policy: build
    command: serve --advertise gateway-1 --listen host=sasl_plaintext://0.0.0.0:19092?advertise=127.0.0.1
    ports: ['127.0.0.1:19092:19092', '127.0.0.1:19644:9644']
    volumes: ['gateway-1:/data']
  gateway-2:
    <<: *gateway
    command: serve --advertise gateway-2 --listen host=sasl_plaintext://0.0.0.0:19093?advertise=127.0.0.1
    ports: ['127.0.0.1:19093:19093', '127.0.0.1:19645:9644']
    volumes: ['gateway-2:/data']
  gateway-3:
    <<: *gateway
    command: serve --advertise gateway-3 --listen host=sasl_plaintext://0.0.0.0:19094?advertise=127.0.0.1
    ports: ['127.0.0.1:19094:19094', '127.0.0.1:19646:9644']
    volumes: ['gateway-3:/data']

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: varve
      POSTGRES_PASSWORD: *database-password
    # Over TCP, since the server that sets the database up listens only on a socket.
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, varve]
      interval: 2s
      retries: 30
    networks: [storage]
    restart: unless-stopped
    volumes: ['postgres:/var/lib/postgresql/data']

  minio:
    image: ${MINIO_IMAGE:-minio/minio:RELEASE.2025-09-07T16-13-09Z}
    # On one drive, a folder is a bucket.
    entrypoint: [sh, -c, 'mkdir -p /data/varve && exec minio server /data']
    environment:
      MINIO_ROOT_USER: varve
      MINIO_ROOT_PASSWORD: *bucket-password
      MINIO_BROWSER: 'off'
      MINIO_UPDATE: 'off'
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      retries: 30
    networks: [storage]
    restart: unless-stopped
    volumes: ['minio:/data']

networks:
  storage: { internal: true }

# The records are in postgres and minio. The gateways' volumes are only caches.
volumes:
  gateway-1:
  gateway-2:
  gateway-3:
  postgres:
  minio:
