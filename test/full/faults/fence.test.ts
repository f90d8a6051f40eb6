// The same story twice, with the fence and without: a gateway is replaced, hears nothing of it, and goes on flushing.
import test, { type ExecutionContext } from 'ava';
import { cp, readFile, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { startCluster } from '../../../tools/services/cluster.ts';
import { temporaryFolder } from '../../support/broker.ts';
import type { Finding } from './checker.ts';
import { eventsOf } from './history.ts';
import { eventually, setStage } from './stage.ts';

const ROOT = join(import.meta.dirname, '../../..');
const FENCE = 'select epoch from fences where epoch = $1 for share';
/** Every query that could tell a gateway of its end. The flush names its table without quotes. */
const NEWS = /"(pulses|notices|fences|gateways)"/;

const isLostWrite = ([kind, detail]: Finding) => kind === 'lost' && detail.includes('was acknowledged');

/** Returns the CLI of a copy of the build whose flushes never look at the fence. */
async function buildWithoutFence(t: ExecutionContext) {
  const folder = await temporaryFolder(t);
  for (const name of ['dist', 'package.json']) await cp(join(ROOT, name), join(folder, name), { recursive: true });
  await symlink(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  const file = join(folder, 'dist/catalog/queries/journal.js');
  const pieces = (await readFile(file, 'utf8')).split(FENCE);
  if (pieces.length !== 2) throw new Error(`${file} should hold "${FENCE}" once.`);
  await writeFile(file, pieces.join('select $1::bigint as epoch'));
  return join(folder, 'dist/cli/main.js');
}

async function replaceUnawares(t: ExecutionContext, main?: string) {
  const cluster = await startCluster({ gateways: 0, relayed: true, main });
  t.teardown(() => cluster.stop());
  // With this lease it seldom beats, and it does not give up by itself.
  const old = await cluster.add(['--lease', '10m']);
  const stage = await setStage(cluster, { go: ['producer'] });
  t.teardown(stage.stop);
  t.true(await stage.progress());
  await old.admin('/offload', {});

  const { catalog, bucket } = old.relays;
  bucket.set('cut');
  // New connections have to send the text of their queries again.
  catalog.set('cut');
  catalog.set('open');
  catalog.loseRepliesTo(NEWS);
  const heir = await cluster.add(['--lease', '3s']);
  t.true(await eventually(() => heir.output().includes('Took over from gateway 1')));

  // The client knows only the old gateway, which either acknowledges its next record or finds out.
  const replacedAtMs = Date.now();
  const hasAcknowledged = () => {
    const late = new Set(eventsOf(stage.events, 'send').flatMap(({ id, atMs }) => (atMs > replacedAtMs ? id : [])));
    return eventsOf(stage.events, 'ack').some(({ id }) => late.has(id));
  };
  t.true(await eventually(() => hasAcknowledged() || old.output().includes('now joins again')));
  await old.stop('SIGKILL');
  for (const relay of [catalog, bucket]) relay.set('open');
  await old.start(['--lease', '3s']);
  return stage;
}

test('with the fence, a gateway that was replaced unawares loses nothing', async (t) => {
  const stage = await replaceUnawares(t);
  t.true(await stage.progress());
  t.deepEqual((await stage.judge()).findings, []);
});

test('without the fence, the checker finds acknowledged records that are lost', async (t) => {
  const stage = await replaceUnawares(t, await buildWithoutFence(t));
  const { findings } = await stage.judge((found) => found.some(isLostWrite));
  t.log(`${findings.filter(isLostWrite).length} acknowledged records were lost`);
  t.true(findings.some(isLostWrite), findings.join('\n'));
});
