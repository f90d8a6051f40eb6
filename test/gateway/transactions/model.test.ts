import test from 'ava';
import fc from 'fast-check';
import { OffsetCommit } from '../../../src/protocol/generated/messages.ts';
import { until } from '../../support/records.ts';
import { startRig } from '../../offload/rewrite/support.ts';
import { committedOffset, describe, PROTOCOLS, readCommitted, Transactor } from './support.ts';

type Fate = { is: 'open' | 'committed' | 'aborted' };
const ACTIONS = ['send', 'send', 'send', 'offset', 'offset', 'commit', 'commit', 'abort', 'replace', 'plain'];
const step = fc.record({
  action: fc.oneof({ weight: 8, arbitrary: fc.constantFrom(...ACTIONS) }, fc.constantFrom('compact', 'restart')),
  who: fc.nat(2),
  partition: fc.nat(1),
});

for (const seed of [1, 2]) {
  test(`interleaved transactions agree with a model through compaction and restarts (seed ${seed})`, async (t) => {
    const rig = await startRig(t, {}, { partitions: 2, ports: { journalCapacityBytes: 4 << 20 } });
    const start = (who: number) => Transactor.start(rig.wire, PROTOCOLS[who % 2], `p${who}`);
    const producers = [await start(0), await start(1), await start(2)];
    const fates: (Fate | undefined)[] = [];
    const logs: { value: string; fate: Fate }[][] = [[], []];
    const offsets: { value: number; fate: Fate }[] = [];
    const open = (who: number) => (fates[who] ??= { is: 'open' });
    async function settle(who: number, is: Fate['is']) {
      open(who).is = is;
      fates[who] = undefined;
      await until(async () => !(await describe(rig.wire, `p${who}`)).transactionState.startsWith('Prepare'));
    }

    for (const [value, { action, who, partition }] of fc
      .sample(step, { seed, numRuns: 80, unbiased: true })
      .entries()) {
      const producer = Object.assign(producers[who], { wire: rig.wire });
      if (action === 'send') {
        t.is(await producer.send(String(value), [partition]), 'NONE');
        logs[partition].push({ value: String(value), fate: open(who) });
      } else if (action === 'offset') {
        t.is(await producer.sendOffset(value), 'NONE');
        offsets.push({ value, fate: open(who) });
      } else if (action === 'plain') {
        const topics = [{ name: 't', partitions: [{ partitionIndex: 0, committedOffset: BigInt(value) }] }];
        await rig.wire.call(OffsetCommit, 8, { groupId: 'g', topics });
        offsets.push({ value, fate: { is: 'committed' } });
      } else if (action === 'replace') {
        producers[who] = await start(who);
        await settle(who, 'aborted');
      } else if (action === 'compact') {
        // An internal topic is compacted only once there is enough of it.
        const partitions = Array(150).fill({ partitionIndex: 1, committedMetadata: 'x'.repeat(4000) });
        for (let i = 0; i < 2; i++)
          await rig.wire.call(OffsetCommit, 8, { groupId: 'g', topics: [{ name: 't', partitions }] });
        await rig.settle(true);
        await rig.restart();
      } else if (action === 'restart') {
        await rig.restart();
      } else if (fates[who]) {
        t.is(await producer.end(action === 'commit'), 'NONE');
        await settle(who, action === 'commit' ? 'committed' : 'aborted');
      }

      for (const [index, log] of logs.entries()) {
        const firstOpen = log.findIndex(({ fate }) => fate.is === 'open');
        const visible = log
          .slice(0, firstOpen < 0 ? undefined : firstOpen)
          .filter(({ fate }) => fate.is === 'committed');
        t.deepEqual(
          await readCommitted(rig.wire, index),
          visible.map((record) => record.value),
        );
      }
      const last = offsets.findLast(({ fate }) => fate.is === 'committed')?.value ?? -1;
      t.is(await committedOffset(rig.wire, false), last);
      t.is(
        await committedOffset(rig.wire),
        offsets.some(({ fate }) => fate.is === 'open') ? 'UNSTABLE_OFFSET_COMMIT' : last,
      );
    }
    t.true(rig.counts.rewrites > 0);
  });
}
