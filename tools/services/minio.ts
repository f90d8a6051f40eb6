// Installs MinIO from conda-forge and runs it on loopback. Needs micromamba.
import { CreateBucketCommand, S3Client } from '@aws-sdk/client-s3';
import { randomBytes } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { installFromConda } from './install.ts';
import { freePort, startService, type Service } from './process.ts';

/** Returns the path of the MinIO server, downloading it the first time. One put there by hand is used as it is. */
async function installMinio(): Promise<string> {
  const home = await installFromConda('minio', 'minio-server');
  return join(home, 'bin', 'minio');
}

export interface Minio extends Service {
  endpoint: string;
  /** The AWS variables that a client of this server needs. */
  env: Record<string, string>;
  createBucket(name: string): Promise<void>;
}

async function isReady(endpoint: string): Promise<boolean> {
  const reply = await fetch(`${endpoint}/minio/health/cluster`, { method: 'HEAD' }).catch(() => undefined);
  return reply?.ok === true;
}

/** MinIO on one drive. `settings` are further variables for it. Stopping it removes its data. */
export async function startMinio(settings: Record<string, string> = {}): Promise<Minio> {
  const program = await installMinio();
  const folder = await mkdtemp(join(tmpdir(), 'varve-minio-'));
  const address = `127.0.0.1:${await freePort()}`;
  const endpoint = `http://${address}`;
  const region = settings.MINIO_SITE_REGION ?? 'us-east-1';
  const credentials = { accessKeyId: 'varve-test', secretAccessKey: randomBytes(20).toString('hex') };
  const env = {
    PATH: process.env.PATH,
    HOME: folder,
    MINIO_ROOT_USER: credentials.accessKeyId,
    MINIO_ROOT_PASSWORD: credentials.secretAccessKey,
    MINIO_UPDATE: 'off',
    MINIO_BROWSER: 'off',
    ...settings,
  };
  const args = ['server', '--quiet', '--address', address, join(folder, 'data')];
  const service = await startService(program, args, () => isReady(endpoint), { env });
  return {
    ...service,
    endpoint,
    env: {
      AWS_ACCESS_KEY_ID: credentials.accessKeyId,
      AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
      AWS_SESSION_TOKEN: '',
      AWS_PROFILE: '',
      AWS_REGION: region,
      AWS_EC2_METADATA_DISABLED: 'true',
    },
    async createBucket(name) {
      const client = new S3Client({ endpoint, region, credentials, forcePathStyle: true, defaultsMode: 'standard' });
      await client.send(new CreateBucketCommand({ Bucket: name })).finally(() => client.destroy());
    },
    stop: () => service.stop('SIGKILL').finally(() => rm(folder, { recursive: true, force: true })),
  };
}
