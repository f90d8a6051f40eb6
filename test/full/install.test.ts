// Each install compiles the native addons, which takes minutes where their prebuilt binaries cannot be downloaded.
import { execFile } from 'node:child_process';
import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import test, { type ExecutionContext } from 'ava';

const ROOT = fileURLToPath(new URL('../../', import.meta.url));
const TSC = join(ROOT, 'node_modules/typescript/bin/tsc');
const TIMEOUT_MS = 20 * 60_000;

const CONSUMER = `
import { startBroker, type StartBrokerOptions } from 'varve';

const options: StartBrokerOptions = { segmentSize: '1MiB', defaultPartitions: 2 };
const { brokers, adminUrl, stop } = await startBroker(options);
const addresses: string[] = brokers;
console.log(addresses.length, await (await fetch(adminUrl + '/ready')).text());
await stop();

// Neither holds if the types have decayed to any.
const knowsKeys: 'segmentSise' extends keyof StartBrokerOptions ? never : true = true;
const knowsValues: 'loud' extends StartBrokerOptions['logLevel'] ? never : true = true;
`;

// Optimising the native addons takes minutes, and proves nothing here.
const QUICK_BUILD = { CFLAGS: '-O0', CXXFLAGS: '-O0', JOBS: 'max' };

function run(cwd: string, command: string, ...args: string[]) {
  // What `npm run` adds describes this checkout, and would steer the other project's npm.
  const own = /^(npm_(package|lifecycle|config_(local_prefix|allow_scripts))|VARVE_|KAFKAJS_|NODE_OPTIONS)/;
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !own.test(name)));
  return promisify(execFile)(command, args, { cwd, env: { ...env, ...QUICK_BUILD }, maxBuffer: 64 * 2 ** 20 });
}

async function newProject(t: ExecutionContext): Promise<string> {
  t.timeout(TIMEOUT_MS);
  const project = await mkdtemp(join(tmpdir(), 'varve-install-'));
  t.teardown(() => rm(project, { recursive: true, force: true }));
  await writeFile(join(project, 'package.json'), JSON.stringify({ private: true, type: 'module' }));
  return project;
}

async function installsAndWorks(t: ExecutionContext, project: string, source: string): Promise<void> {
  await run(project, 'npm', 'install', '--no-audit', '--no-fund', source);
  const { stdout, stderr } = await run(project, join(project, 'node_modules/.bin/varve'), 'demo');
  t.regex(stdout, /replayed all 10,000 records/);
  t.is(stderr, '');

  await writeFile(join(project, 'consumer.ts'), CONSUMER);
  await run(project, process.execPath, TSC, '--strict', '--module', 'nodenext', '--target', 'es2022', 'consumer.ts');
  t.deepEqual(await run(project, process.execPath, 'consumer.js'), { stdout: '1 {"ready":true}\n', stderr: '' });
}

test.serial('installed from npm pack, the demo and a TypeScript consumer work', async (t) => {
  const project = await newProject(t);
  // The build has run, and another would rewrite files that other tests are using.
  await run(ROOT, 'npm', 'pack', '--ignore-scripts', '--pack-destination', project);
  const tarball = (await readdir(project)).find((name) => name.endsWith('.tgz'));
  await installsAndWorks(t, project, `./${tarball}`);
});

// This one installs the last commit, not the working tree.
test.serial('installed from a git URL, the demo and a TypeScript consumer work', async (t) => {
  await installsAndWorks(t, await newProject(t), `git+${pathToFileURL(ROOT)}`);
});
