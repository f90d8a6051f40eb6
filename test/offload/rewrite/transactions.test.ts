import test from 'ava';
import fc from 'fast-check';
import { splitBatches } from '../../../src/protocol/batch.ts';
import { isControl } from '../../../src/protocol/control-batch.ts';
import { readCommitted } from '../../gateway/transactions/support.ts';
import { fetchOnce } from '../../support/records.ts';
import { startRig, startWriter } from './support.ts';

const EAGER = { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0, 'delete.retention.ms': 0 };

const writer = fc.nat(1);
const step = fc.oneof(
  { arbitrary: fc.record({ writer, key: fc.constantFrom('a', 'b', 'c') }), weight: 5 },
  { arbitrary: fc.record({ writer, commits: fc.boolean() }), weight: 3 },
  fc.constantFrom('settle', 'settle', 'evict', 'restart'),
);

test('compaction shows no aborted record, and lets none that is aborted or open replace a committed one', async (t) => {
  const property = fc.asyncProperty(fc.array(step, { minLength: 15, maxLength: 35 }), async (steps) => {
    const rig = await startRig(t, EAGER);
    const writers = [await startWriter(rig, 'x'), await startWriter(rig, 'y')];
    const committed = [];
    const newestBelow = (end) => {
      const visible = committed.filter(({ offset }) => offset < end).sort((a, b) => a.offset - b.offset);
      return visible
        .filter(({ key }, i) => !visible.slice(i + 1).some((later) => later.key === key))
        .map(({ value }) => value);
    };
    let settles = 0;
    for (const [index, each] of steps.entries()) {
      if (each === 'restart') await rig.restart();
      // More would let the clock run past the transactions' timeout.
      else if (typeof each === 'string' && settles++ < 5) await rig.settle(each === 'evict');
      else if (each.key) await writers[each.writer].send(each.key, index);
      else if (each.writer >= 0) committed.push(...(await writers[each.writer].end(each.commits)));
      const seen = await readCommitted(rig.wire);
      const stable = Math.min(...writers.map(({ open }) => open[0]?.offset ?? Infinity));
      t.deepEqual(
        seen.filter((value) => !committed.some((record) => record.value === value)),
        [],
      );
      t.deepEqual(
        newestBelow(stable).filter((value) => !seen.includes(value)),
        [],
      );
    }
    for (const each of writers) committed.push(...(await each.end(true)));
    await rig.settle(true);
    t.deepEqual(await readCommitted(rig.wire), newestBelow(Infinity));
    await rig.broker.stop();
  });
  await fc.assert(property, { seed: 6, numRuns: 8 });
});

test('markers go once their records have, so a log of transactions does not grow', async (t) => {
  const rig = await startRig(t, EAGER);
  const writer = await startWriter(rig, 'x');
  for (let index = 0; index < 20; index++) {
    await writer.send('a', index);
    await writer.end(index % 3 > 0);
  }
  await rig.settle();
  const batches = [...splitBatches((await fetchOnce(rig.wire, 't', 0, 0)).records)];
  t.deepEqual(
    batches.map((batch) => isControl(batch)),
    [false, true],
  );
  t.deepEqual(await readCommitted(rig.wire), ['a19']);
});

test('retention does not pass an open transaction', async (t) => {
  const rig = await startRig(t, { 'retention.ms': 1 });
  const writer = await startWriter(rig, 'x');
  await rig.send(['old=1']);
  await writer.send('a', 1);
  await rig.settle();
  t.is(await rig.offsetAt(-2), 1);
  await writer.end(true);
  t.deepEqual(await readCommitted(rig.wire, 0, 1), ['a1']);
});
