// An archive has one writer. Whoever finds that it is not that one stops, and has destroyed nothing.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { deferred } from '../../../src/system/signal.ts';
import { crashCopy, filesIn } from '../../support/data-files.ts';
import { createTopic, readValues, until } from '../../support/records.ts';
import { watchedStore } from '../../support/watched-store.ts';
import { openSite, TICK_MS } from './support.ts';

const away = () => Promise.reject(new VarveError('unavailable', 'Away.'));

/** A store whose next manifest waits, after the broker's check, until `release`. */
function stallingStore() {
  const [reached, released] = [deferred(), deferred()];
  const stall = { isArmed: false, reached: reached.promise, release: released.resolve };
  const openStore = watchedStore(async (method, run) => {
    if (stall.isArmed && method === 'put') await (reached.resolve(), released.promise);
    return run();
  });
  return Object.assign(stall, { ports: { openStore } });
}

test('a restore needs --take-over unless the writer stopped cleanly, also right after a restart', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.store('a');
  await t.throwsAsync(site.restore(), { message: /still running, or did not stop cleanly.*--take-over/ });
  await first.stop();
  const second = await site.start({ dataDir: first.dataDir });
  await t.throwsAsync(site.restore(), { message: /--take-over/ });
  t.false(existsSync(join(site.folder, 'claims')));
  await second.store('b');
});

test('a broker that starts while a restore takes its claim makes the restore withdraw', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.stop();
  let second;
  const openStore = watchedStore(async (method, run) => {
    if (method === 'put') second = await site.start({ dataDir: first.dataDir });
    return run();
  });
  await t.throwsAsync(site.restore({}, { openStore }), { message: /--take-over/ });
  await second.store('a');
  t.deepEqual(site.keys('claims'), []);
});

test('an idle broker stops soon after a restore has taken over, and does not start again', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  await first.store('a');
  await site.restore({ takeOver: true });
  site.clock.advance(TICK_MS);
  t.regex((await first.failed).message, /taken over by a restore \(claims\/000000000001-/);
  t.like(await first.send('b'), { errorCode: ErrorCode.NOT_LEADER_OR_FOLLOWER });
  await first.stop();
  await t.throwsAsync(site.start({ dataDir: first.dataDir }), { message: /taken over by a restore/ });
});

test("an old broker's late manifest counts for nothing, and it keeps its copy of those records", async (t) => {
  const site = await openSite(t);
  const stall = stallingStore();
  const first = await site.begin({ localSize: 0 }, stall.ports);
  await first.store('a');
  stall.isArmed = true;
  const late = t.throwsAsync(first.store('late'), { message: /taken over/ });
  await stall.reached;
  const second = await site.startRestored({ takeOver: true });
  stall.release();
  await late;
  t.is(filesIn(first.dataDir, 'segments').length, 1);
  await second.store('b');
  await second.stop();
  t.deepEqual(await readValues((await site.startRestored()).wire, 't'), ['a', 'b']);
});

test('a claim of the same number does not lock a restore out, and of two such restores only the first to start runs', async (t) => {
  const site = await openSite(t);
  await (await site.begin()).stop();
  const blind = watchedStore(async (method, run) => {
    const result = await run();
    return method === 'list' ? result.filter(({ key }) => !key.startsWith('claims/')) : result;
  });
  const [one, other] = [await site.restore(), await site.restore({}, { openStore: blind })];
  await (await site.start({ dataDir: one.dataDir })).store('a');
  await t.throwsAsync(site.start({ dataDir: other.dataDir }), { message: /another broker's data/ });
});

test('of two restores only the later one starts', async (t) => {
  const site = await openSite(t);
  await (await site.begin()).stop();
  const [earlier, later] = [await site.restore(), await site.restore()];
  await t.throwsAsync(site.start({ dataDir: earlier.dataDir }), { message: /taken over/ });
  await t.notThrowsAsync(site.start({ dataDir: later.dataDir }));
});

test('a stale copy is refused, even when the manifests that it knew are long deleted', async (t) => {
  const site = await openSite(t);
  const first = await site.begin({ deleteDelay: 0 }, { minCheckpointBytes: 1 });
  const dataDir = await crashCopy(t, first.dataDir);
  const [known] = site.keys('manifests');
  await first.store('a');
  await t.throwsAsync(site.start({ dataDir }), { message: /stale copy/ });
  await until(() => first.elapse(TICK_MS).then(() => !site.keys('manifests').includes(known)));
  await t.throwsAsync(site.start({ dataDir }), { message: /stale copy/ });
  await first.store('b');
});

test('a copy of a running broker is refused although the archive has not moved on, unless it is to take over', async (t) => {
  const site = await openSite(t);
  const realFiles = { identifyFile: undefined };
  const first = await site.begin({}, realFiles);
  const dataDir = await crashCopy(t, first.dataDir);
  await first.send('only in the journal');
  await t.throwsAsync(site.start({ dataDir }, realFiles), { message: /is a copy .* --take-over/ });
  await first.stop();

  const moved = await site.start({ dataDir: await crashCopy(t, first.dataDir) }, realFiles);
  const heir = await site.start({ dataDir: await crashCopy(t, moved.dataDir), takeOver: true }, realFiles);
  t.deepEqual(await readValues(heir.wire, 't'), ['only in the journal']);
  await t.throwsAsync(moved.offload(), { message: /stale copy/ });
});

test('a stale copy that starts while the archive is away stops when it is back, having published nothing', async (t) => {
  const site = await openSite(t);
  const first = await site.begin();
  const dataDir = await crashCopy(t, first.dataDir);
  await first.store('a');
  const manifests = site.keys('manifests');
  let isAway = true;
  const copy = await site.start({ dataDir }, { openStore: watchedStore((_, run) => (isAway ? away() : run())) });
  await createTopic(copy.wire, 'other');
  isAway = false;
  site.clock.advance(TICK_MS);
  t.regex((await copy.failed).message, /stale copy/);
  await copy.stop();
  t.deepEqual(site.keys('manifests'), manifests);
  await first.store('b');
});

test('two writers that publish at once both stop, and a restore asks which to follow', async (t) => {
  const site = await openSite(t);
  const stall = stallingStore();
  const first = await site.begin({}, stall.ports);
  await first.store('a');
  const dataDir = await crashCopy(t, first.dataDir);
  stall.isArmed = true;
  const storing = t.throwsAsync(first.store('b'), { message: /two brokers/ });
  await stall.reached;
  const copy = await site.start({ dataDir });
  const before = site.keys('manifests');
  stall.release();
  await storing;
  await t.throwsAsync(copy.offload(), { message: /two brokers/ });
  await Promise.all([first.failed, copy.failed]);

  await t.throwsAsync(site.restore({ takeOver: true }), { message: /ends in both .* --manifest KEY/ });
  const manifest = site.keys('manifests').find((key) => !before.includes(key));
  const chosen = await site.startRestored({ takeOver: true, manifest });
  await chosen.stop();
  t.deepEqual(await readValues((await site.startRestored()).wire, 't'), ['a', 'b']);
});

test('a stop keeps trying an archive that is away, and after 30 s reports the backlog', async (t) => {
  const site = await openSite(t);
  let failuresLeft = 0;
  const ports = { retriesAtStop: true, openStore: watchedStore((_, run) => (failuresLeft-- > 0 ? away() : run())) };
  async function stopWith(failures, broker) {
    await broker.send('a');
    failuresLeft = failures;
    let isStopped = false;
    void broker.stop().then(() => (isStopped = true));
    await until(() => (site.clock.advance(failuresLeft > 0 ? 1000 : 1), isStopped));
    return broker.logs.filter(({ msg }) => msg.startsWith('Stopped before')).map(({ msg }) => msg);
  }
  const first = await site.begin({}, ports);
  const report = await stopWith(Infinity, first);
  t.regex(report[0], /\d+ B is not archived yet, with 1 sealed segment/);
  t.like(await site.restore({ dryRun: true }), { isClosed: false });
  failuresLeft = 0;
  t.deepEqual(await stopWith(1, await site.start({ dataDir: first.dataDir }, ports)), []);
  t.like(await site.restore({ dryRun: true }), { isClosed: true });
});
