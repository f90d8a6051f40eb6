import test from 'ava';
import { ListOffsets } from '../../../src/protocol/generated/messages.ts';
import { deferred } from '../../../src/system/signal.ts';
import { fetchOnce, readValues } from '../../support/records.ts';
import { numbered, startMerging } from './merge-support.ts';

const VALUES = numbered(8, (index) => `${index}`.padEnd(150_000));

/** Four segments, each with an extent of two blocks and an index. */
async function startWithSegments(t) {
  const rig = await startMerging(t);
  await rig.create('t');
  for (const [index, value] of VALUES.entries()) {
    await rig.send('t', [[value]]);
    if (index % 2 === 1) await rig.broker.offload({ evict: true });
  }
  return rig;
}

test('a reader whose plan names deleted objects carries on, and nothing is logged', async (t) => {
  const rig = await startWithSegments(t);
  await fetchOnce(rig.wire, 't', 0, 0, 1);
  await rig.elapse();
  t.is(rig.objects().length, 1);
  t.deepEqual(await readValues(rig.wire, 't', 0, 1, 1), VALUES.slice(1));
  t.deepEqual(rig.errors(), []);
});

const READS = {
  'the read of an index': [1, async (wire) => (await readValues(wire, 't')).length],
  'the read of a block': [2, async (wire) => (await readValues(wire, 't', 0, 0, 1)).length],
  'a search by time': [
    1,
    async (wire) => {
      const topics = [{ name: 't', partitions: [{ partitionIndex: 0, timestamp: 1 }] }];
      return (
        8 +
        (await wire.call(ListOffsets, 10, { replicaId: -1, timeoutMs: 600_000, topics })).topics[0].partitions[0].offset
      );
    },
  ],
};

for (const [name, [heldRead, read]] of Object.entries(READS)) {
  test(`${name} that is in flight while its object is merged and deleted is planned again`, async (t) => {
    const rig = await startWithSegments(t);
    const [held, deleted] = [deferred(), deferred()];
    let reads = 0;
    rig.beforeCall = (method) => method === 'get' && ++reads === heldRead && (held.resolve(), deleted.promise);
    const reading = read(await rig.broker.connect());
    await held.promise;
    await rig.elapse();
    t.is(rig.objects().length, 1);
    deleted.resolve();
    t.is(await reading, 8);
    t.deepEqual(rig.errors(), []);
  });
}

test('a merge does not throw away what has been read ahead', async (t) => {
  const rig = await startWithSegments(t);
  await readValues(rig.wire, 't', 0, 0, 1);
  await fetchOnce(rig.wire, 't', 0, 0, 10_000_000);
  await rig.elapse();
  rig.takeReads();
  t.deepEqual(await readValues(rig.wire, 't', 0, 1, 1), VALUES.slice(1));
  t.deepEqual(rig.takeReads(), []);
});
