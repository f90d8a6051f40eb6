import test, { type ExecutionContext } from 'ava';
import { RangeReader } from '../../src/client/range-reader.ts';
import { findRanges } from '../../src/client/ranges.ts';
import { TopicClient } from '../../src/client/topic-client.ts';
import { varve } from '../cli/run.ts';
import { batchOf, produce, recordsIn } from '../support/records.ts';
import { startPair } from './routing-support.ts';

/** Large enough to take several Fetches. */
const VALUES = [...'abcdef'].map((letter) => letter.repeat(700_000));

async function replayWith(
  t: ExecutionContext,
  disturb: (pair: Awaited<ReturnType<typeof startPair>>) => Promise<unknown>,
) {
  const pair = await startPair(t);
  for (const value of VALUES) await produce(pair.leader.wire, 't', 0, batchOf([value]));
  const client = new TopicClient(pair.leader.address, 't', 60_000);
  t.teardown(() => client.close());
  const values = [];
  for await (const { fetched } of new RangeReader(client, await findRanges(client, 'earliest')).pieces()) {
    if (values.length === 0) await disturb(pair);
    values.push(...recordsIn(fetched.records).map(({ value }) => value));
  }
  t.true(values.join() === VALUES.join());
}

test('a replay follows its partition to another gateway', (t) =>
  replayWith(t, ({ move, other }) => move('t', 0, other)));

test('a replay goes on when the gateway that it was pointed at stops', (t) =>
  replayWith(t, ({ leader }) => leader.stop()));

test('a replay goes on when its gateway is cut off and replaced', (t) =>
  replayWith(t, async ({ leader }) => {
    leader.link.isCut = true;
    await leader.fence();
    leader.link.isCut = false;
  }));

test("replay and segments, asked of one gateway, cover the other's partitions and tails", async (t) => {
  const { leader, other, leaderOf } = await startPair(t);
  for (const index of [0, 1, 2, 3]) await produce((await leaderOf('t', index)).wire, 't', index, batchOf([`${index}`]));
  await other.offload();
  const batch = batchOf(['late']);
  await produce(leader.wire, 't', 0, batch);
  const [replay, segments] = await Promise.all([
    varve(t, 'replay', 't', '--broker', other.address),
    varve(t, 'segments', 't', '--json', '--admin', other.adminUrl),
  ]);
  t.like(replay, { code: 0, stdout: '0\nlate\n1\n2\n3\n' });
  const extents = segments.stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  t.deepEqual(
    extents.map(({ partition }) => partition),
    [0, 0, 1, 2, 3],
  );
  t.like(extents[1], { baseOffset: 1, endOffset: 2, sizeBytes: batch.length, tier: 'tail' });
});
