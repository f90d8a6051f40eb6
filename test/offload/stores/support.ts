import type { ExecutionContext } from 'ava';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { S3Store } from '../../../src/offload/stores/s3/s3-store.ts';
import { loadSettings, type S3Settings } from '../../../src/offload/stores/s3/settings.ts';
import { VarveError, type FailureKind } from '../../../src/system/errors.ts';
import { startCortxServer, type CortxOptions, type CortxServer } from '../../support/cortx-server.ts';

export const MIB = 1024 * 1024;

export async function temporaryFolder(t: ExecutionContext, parent = tmpdir()): Promise<string> {
  const folder = await mkdtemp(join(parent, 'varve-store-'));
  t.teardown(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

export async function temporaryFile(t: ExecutionContext, content: Uint8Array | string): Promise<string> {
  const path = join(await temporaryFolder(t), 'file');
  await writeFile(path, content);
  return path;
}

export function fails(t: ExecutionContext, call: Promise<unknown>, kind: FailureKind, message: RegExp) {
  return t.throwsAsync(call, { instanceOf: VarveError, message }).then((error) => {
    t.is(error.kind, kind, error.message);
    return error;
  });
}

type Variables = Record<string, string | undefined>;

/** For serial tests. Nothing of this machine's own AWS set-up stays in force. */
export function useOnlyAwsVariables(variables: Variables): void {
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) delete process.env[name];
  const absent = join(tmpdir(), 'varve-no-such-file');
  const all = {
    AWS_CONFIG_FILE: absent,
    AWS_SHARED_CREDENTIALS_FILE: absent,
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
    ...variables,
    AWS_EC2_METADATA_DISABLED: 'true',
  };
  for (const [name, value] of Object.entries(all)) if (value !== undefined) process.env[name] = value;
}

/** An S3 store on this thread, which starts faster than one on its own. */
export async function connect(
  t: ExecutionContext,
  server: { endpoint: string; bucket: string; env: Variables },
  variables: Variables = {},
  settings: Partial<S3Settings> = {},
): Promise<S3Store> {
  useOnlyAwsVariables({ ...server.env, ...variables });
  const loaded = await loadSettings({ endpoint: server.endpoint, bucket: server.bucket, prefix: '' });
  const store = new S3Store({ ...loaded, ...settings });
  t.teardown(() => store.close());
  return store;
}

export async function startCortx(t: ExecutionContext, options?: CortxOptions): Promise<CortxServer> {
  const server = await startCortxServer(options);
  t.teardown(() => server.stop());
  return server;
}
