// Installs the newest LTS of Node from conda-forge, and builds the one addon that is tied to a Node's ABI. Needs micromamba.
import { cp, readFile, rm } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { installFromConda, installOnce, nameFor, runInstaller } from './install.ts';

export const NEWEST_LTS = 26;

const SQLITE = fileURLToPath(new URL('../../node_modules/better-sqlite3', import.meta.url));

export interface OtherNode {
  /** The folder of its `node`, `npm` and `npx`. */
  bin: string;
  /** Packages that it needs in place of the checkout's, by name. The other addons use Node-API, and suit every Node. */
  packages: Record<string, string>;
}

async function buildSqlite(home: string, folder: string): Promise<void> {
  await cp(SQLITE, folder, { recursive: true, filter: (path) => path !== join(SQLITE, 'build') });
  const gyp = join(home, 'lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js');
  // Optimising SQLite takes minutes, and proves nothing here.
  const quick = { CFLAGS: '-O0', CXXFLAGS: '-O0', JOBS: 'max' };
  const env = { ...process.env, ...quick, PATH: join(home, 'bin') + delimiter + process.env.PATH };
  // As a variable, because the one that `npm run` sets would win over a flag.
  await runInstaller(join(home, 'bin/node'), [gyp, 'rebuild', '--release'], {
    cwd: folder,
    env: { ...env, npm_config_nodedir: home },
  });
  await rm(join(folder, 'deps'), { recursive: true });
}

export async function installNewestLts(): Promise<OtherNode> {
  const home = await installFromConda(`node-${NEWEST_LTS}`, `nodejs=${NEWEST_LTS}`);
  const manifest = await readFile(join(SQLITE, 'package.json'), 'utf8');
  const sqlite = await installOnce(nameFor(`sqlite-node-${NEWEST_LTS}`, [manifest]), (to) => buildSqlite(home, to));
  return { bin: join(home, 'bin'), packages: { 'better-sqlite3': sqlite } };
}
