import test from 'ava';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { ListTransactions } from '../../../src/protocol/generated/messages.ts';
import { deferred } from '../../../src/system/signal.ts';
import { startTestBroker } from '../../support/broker.ts';
import { crashCopy } from '../../support/data-files.ts';
import { until } from '../../support/records.ts';
import { isJournalWrite, watchedDisk } from '../../support/watched-disk.ts';
import { startWithTopic } from '../records/support.ts';
import { committedOffset, describe, ends, readCommitted, Transactor } from './support.ts';

const small = { journalCapacityBytes: 1 << 20 };

for (const [protocol, commits] of [
  ['older', true],
  ['KIP-890', true],
  ['KIP-890', false],
] as const) {
  test(`a crash at any journal write leaves ${commits ? 'a commit' : 'an abort'} atomic (${protocol})`, async (t) => {
    const first = await startWithTopic(t, { partitions: 2 }, small);
    const producer = await Transactor.start(first.wire, protocol);
    await producer.send('a', [0, 1]);
    await producer.sendOffset(7);
    await first.broker.offload();
    await first.broker.stop();

    // After a restart the partitions have to be loaded one by one, which spreads the markers over several writes.
    const { dataDir } = first.broker;
    const crashes: string[] = [];
    let written = deferred();
    let isEnding = false;
    const disk = watchedDisk(async (step, run) => {
      const result = await run();
      if (isEnding && isJournalWrite(step)) {
        crashes.push(await crashCopy(t, dataDir));
        written.resolve();
      }
      return result;
    });
    async function openCatalog(path) {
      const catalog = await openSqliteCatalog(path);
      const statesOf = async (...args) => {
        if (isEnding) await written.promise.then(() => (written = deferred()));
        return catalog.statesOf(...args);
      };
      return new Proxy(catalog, { get: (_, name) => (name === 'statesOf' ? statesOf : catalog[name]) });
    }
    const broker = await startTestBroker(t, { dataDir }, { ...small, disk, openCatalog });
    producer.wire = await broker.connect();
    await producer.wire.call(ListTransactions, 0, {});
    const undecided = await crashCopy(t, dataDir);
    isEnding = true;
    t.is(await producer.end(commits), 'NONE');
    await until(async () => (await describe(producer.wire)).transactionState.startsWith('Complete'));
    isEnding = false;
    t.true(crashes.length >= 3, 'the decision, some markers, and the rest');

    for (const folder of [undecided, ...crashes]) {
      const recovered = await startTestBroker(t, { dataDir: folder }, small);
      const wire = await recovered.connect();
      if (folder === undecided) await Transactor.start(wire, protocol);
      await until(async () => (await ends(wire, 0))[0] > 0 && (await ends(wire, 1))[0] > 0);
      await until(async () => typeof (await committedOffset(wire)) === 'number');
      t.deepEqual(
        [await readCommitted(wire, 0), await readCommitted(wire, 1), await committedOffset(wire)],
        commits && folder !== undecided ? [['a'], ['a'], 7] : [[], [], -1],
      );
      await recovered.stop();
    }
  });
}

test('a crash never leaves records in a transaction that the coordinator does not know', async (t) => {
  const crashes: string[] = [];
  let dataDir: string | undefined;
  const disk = watchedDisk(async (step, run) => {
    const result = await run();
    if (dataDir && isJournalWrite(step)) crashes.push(await crashCopy(t, dataDir));
    return result;
  });
  const { broker, wire } = await startWithTopic(t, { partitions: 2 }, { ...small, disk });
  const producer = await Transactor.start(wire);
  dataDir = broker.dataDir;
  await producer.send('a', [0, 1]);
  await producer.sendOffset(7);
  dataDir = undefined;
  t.true(crashes.length >= 2);
  for (const folder of crashes) {
    const again = await (await startTestBroker(t, { dataDir: folder }, small)).connect();
    await Transactor.start(again);
    for (const [stable, end] of [await ends(again, 0), await ends(again, 1)]) t.is(stable, end);
    t.is(await committedOffset(again), -1);
  }
});
