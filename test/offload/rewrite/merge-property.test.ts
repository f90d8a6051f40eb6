import test from 'ava';
import fc from 'fast-check';
import { DeleteRecords } from '../../../src/protocol/generated/messages.ts';
import { readCommitted } from '../../gateway/transactions/support.ts';
import { ERROR_LEVEL } from './merge-support.ts';
import { startRig, startWriter } from './support.ts';

const writer = fc.nat(1);
const step = fc.oneof(
  { arbitrary: fc.record({ writer, padding: fc.constantFrom(0, 0, 0, 0, 0, 100, 100, 2500) }), weight: 5 },
  { arbitrary: fc.record({ writer, commits: fc.boolean() }), weight: 3 },
  { arbitrary: fc.constantFrom('seal', 'seal', 'evict'), weight: 4 },
  { arbitrary: fc.constantFrom('settle', 'settle', 'settle', 'restart', 'trim'), weight: 4 },
);

test('merging and reclaiming change nothing that a consumer sees, with transactions open and aborted', async (t) => {
  let rewrites = 0;
  const property = fc.asyncProperty(fc.array(step, { minLength: 30, maxLength: 40 }), async (steps) => {
    const ports = { mergeLimits: { maxRuns: 2, largeBytes: 2400 } };
    const rig = await startRig(t, {}, { ports, options: { deleteDelay: 0, reclaimWithin: '1s' } });
    const writers = [await startWriter(rig, 'x'), await startWriter(rig, 'y')];
    const [written, committed] = [[], new Set()];
    let [start, settles] = [0, 0];
    const stable = () => Math.min(...writers.map(({ open }) => open[0]?.offset ?? Infinity));

    async function trim() {
      start = Math.max(start, Math.min(written[written.length >> 1]?.offset ?? 0, stable()));
      const topics = [{ name: 't', partitions: [{ partitionIndex: 0, offset: start }] }];
      await rig.wire.call(DeleteRecords, 2, { topics });
    }

    for (const [index, each] of steps.entries()) {
      if (each === 'restart') await rig.restart();
      else if (each === 'trim') await trim();
      // More would let the clock run past the transactions' timeout.
      else if (each === 'settle' && index > 12 && settles++ < 3) await rig.settle();
      else if (typeof each === 'string') await rig.broker.offload({ evict: each === 'evict' });
      else if ('commits' in each)
        for (const record of await writers[each.writer].end(each.commits)) committed.add(record);
      else {
        await writers[each.writer].send('k', `${index}`.padEnd(each.padding));
        written.push(writers[each.writer].open.at(-1));
      }
      const kept = written.filter(({ offset }) => offset >= start);
      const visible = kept.filter((record) => committed.has(record) && record.offset < stable());
      t.deepEqual(
        (await rig.read()).filter((text) => text.includes(':k=')),
        kept.map(({ offset, value }) => `${offset}:k=${value}`),
      );
      t.deepEqual(
        await readCommitted(rig.wire, 0, start, 1),
        visible.map(({ value }) => value),
      );
      t.deepEqual(
        rig.broker.logs.filter(({ level }) => level >= ERROR_LEVEL),
        [],
      );
    }
    rewrites += rig.counts.rewrites;
    await rig.broker.stop();
  });
  await fc.assert(property, { seed: 4, numRuns: 6 });
  t.true(rewrites >= 6, `only ${rewrites} rewrites`);
});
