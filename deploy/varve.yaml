# /etc/varve/varve.yaml, for varve.service. docs/configuration.md lists every option.
dataDir: /var/lib/varve

# Without an archive elsewhere, a lost disk takes everything with it. The keys go in /etc/varve/secrets.env.
# archive: s3://lake/prod
# s3Endpoint: https://s3.example.com

# To serve other machines:
# host: 0.0.0.0
# advertise: kafka.example.com
# protocol: sasl_ssl
# tlsCert: /etc/varve/broker.pem
# tlsKey: /etc/varve/broker.key
