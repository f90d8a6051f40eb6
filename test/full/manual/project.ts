// A user's project with the packed Varve in it, and a shell for one Node.
import { execFile } from 'node:child_process';
import { delimiter, dirname, join } from 'node:path';
import { promisify } from 'node:util';
import type { ExecutionContext } from 'ava';
import { installNewestLts, NEWEST_LTS, type OtherNode } from '../../../tools/services/node.ts';
import { stagePackage } from '../../../tools/services/package.ts';
import { freePort } from '../../../tools/services/process.ts';
import { temporaryFolder } from '../../support/broker.ts';

/** CI's own Node is 20, the oldest that Varve runs on. */
export const NODES: Record<number, () => Promise<OtherNode>> = {
  [NEWEST_LTS]: installNewestLts,
  [parseInt(process.versions.node)]: async () => ({ bin: dirname(process.execPath), packages: {} }),
};

export async function newProject(t: ExecutionContext, major: string) {
  const { bin, packages } = await NODES[major]();
  const cwd = await temporaryFolder(t);
  await stagePackage(cwd, packages);
  const [port, adminPort] = await Promise.all([freePort(), freePort()]);
  const env: NodeJS.ProcessEnv = {
    ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(VARVE_|AWS_|NODE_)/.test(name))),
    PATH: [join(cwd, 'node_modules/.bin'), bin, process.env.PATH].join(delimiter),
    AWS_EC2_METADATA_DISABLED: 'true',
    ...{ VARVE_PORT: `${port}`, VARVE_BROKER: `127.0.0.1:${port}` },
    ...{ VARVE_ADMIN_PORT: `${adminPort}`, VARVE_ADMIN: `http://127.0.0.1:${adminPort}` },
  };
  const run = (command: string) =>
    promisify(execFile)('bash', ['-euo', 'pipefail', '-c', command], { cwd, env }).catch(
      (error: Error & { stdout: string }) => Promise.reject(new Error(error.message + error.stdout)),
    );
  t.regex((await run('node --version')).stdout, new RegExp(`^v${major}\\.`));
  return { cwd, env, run };
}
