import { existsSync } from 'node:fs';
import { mkdtemp, readdir, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import test, { type ExecutionContext } from 'ava';
import { freePort } from '../../tools/services/process.ts';
import { isReady } from '../../tools/services/varve.ts';
import { until } from '../support/records.ts';
import { fails, spawnVarve, varve } from './run.ts';

const FREE_PORTS = ['--port', '0', '--admin-port', '0'];

async function folder(t: ExecutionContext): Promise<string> {
  const path = await mkdtemp(join(tmpdir(), 'varve-serve-'));
  t.teardown(() => rm(path, { recursive: true, force: true }));
  return path;
}

async function serve(t: ExecutionContext, args: string[], variables?: Record<string, string>) {
  const adminPort = await freePort();
  const run = spawnVarve(t, ['serve', '--port', '0', '--admin-port', `${adminPort}`, ...args], variables);
  while (!(await isReady(`http://127.0.0.1:${adminPort}`))) {
    if (run.child.exitCode !== null) throw new Error(run.output.stderr);
    await sleep(20);
  }
  return { ...run, adminPort };
}

for (const signal of ['SIGTERM', 'SIGINT'] as const) {
  test.serial(`${signal} stops the broker with exit code 0, and its log is JSON lines`, async (t) => {
    const { child, finished } = await serve(t, ['--data-dir', await folder(t)]);
    child.kill(signal);
    const { code, stdout, stderr } = await finished;
    t.deepEqual({ code, stderr }, { code: 0, stderr: '' });
    t.true(
      stdout
        .trim()
        .split('\n')
        .map((line) => JSON.parse(line))
        .some((entry) => entry.signal === signal),
    );
  });
}

test.serial('SIGHUP is logged, and leaves a broker without TLS running', async (t) => {
  const { child, output, finished, adminPort } = await serve(t, ['--data-dir', await folder(t)]);
  child.kill('SIGHUP');
  await until(() => output.stdout.includes('SIGHUP') || child.signalCode);
  t.true(await isReady(`http://127.0.0.1:${adminPort}`));
  child.kill();
  t.is((await finished).code, 0);
});

test.serial('a flag wins over a variable, and a variable over the config file', async (t) => {
  const root = await folder(t);
  const config = join(root, 'varve.json');
  await writeFile(config, JSON.stringify({ dataDir: join(root, 'file'), logLevel: 'silent' }));
  const { child, finished } = await serve(t, ['--config', config], {
    VARVE_DATA_DIR: join(root, 'variable'),
    VARVE_ADMIN_PORT: '0',
  });
  child.kill();
  t.like(await finished, { code: 0, stdout: '' });
  t.deepEqual([existsSync(join(root, 'variable')), existsSync(join(root, 'file'))], [true, false]);
});

test.serial('a bad option is refused by its flag, before any folder is made', async (t) => {
  const dataDir = join(await folder(t), 'data');
  const args = ['serve', '--data-dir', dataDir, ...FREE_PORTS];
  await fails(t, varve(t, ...args, '--segment-size', '1GiB'), /--segment-size must be a size from 4KiB to 80MiB/);
  await fails(t, varve(t, ...args, '--auto-create-topics', 'maybe'), /--auto-create-topics must be true or false/);
  t.false(existsSync(dataDir));
});

test.serial('a folder or a port in use gets one line, and the first broker goes on', async (t) => {
  const dataDir = await folder(t);
  const { adminPort, child, finished } = await serve(t, ['--data-dir', dataDir]);
  await fails(t, varve(t, 'serve', '--data-dir', dataDir, ...FREE_PORTS), new RegExp(dataDir));
  const other = ['serve', '--data-dir', await folder(t)];
  await fails(t, varve(t, ...other, '--port', '0', '--admin-port', `${adminPort}`), /--admin-port/);
  await fails(t, varve(t, ...other, '--port', `${adminPort}`, '--admin-port', '0'), /--port/);
  child.kill();
  t.is((await finished).code, 0);
});

test.serial('the demo passes without a warning and leaves nothing behind', async (t) => {
  const temporary = await folder(t);
  const { code, stdout, stderr } = await spawnVarve(t, ['demo'], { TMPDIR: temporary }).finished;
  t.deepEqual({ code, stderr }, { code: 0, stderr: '' });
  t.regex(stdout, /Published 10,000 records[^]*archive[^]*replayed all 10,000 records from offset 0/);
  t.deepEqual(
    (await readdir(temporary)).filter((name) => name.startsWith('varve')),
    [],
  );
});
