import test from 'ava';
import { BatchField } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { Produce } from '../../../src/protocol/generated/messages.ts';
import { writeInt64 } from '../../../src/protocol/int64.ts';
import { Reader } from '../../../src/protocol/reader.ts';
import { Writer } from '../../../src/protocol/writer.ts';
import {
  checkEndOffsets,
  checkFetchedBatch,
  checkProduceReply,
  isFairlyShared,
  PRODUCE_VERSION,
} from '../../../tools/bench/generator/checks.ts';

function acknowledgedBy(batches: number, partitionResponses: { index: number; errorCode?: number }[]): number[] {
  const writer = new Writer();
  Produce.response.write(writer, { responses: [{ name: 'bench', partitionResponses }] }, PRODUCE_VERSION);
  const partitions: number[] = [];
  checkProduceReply(new Reader(writer.toBuffer()), batches, (partition) => partitions.push(partition));
  return partitions;
}

/** Two records, as a broker serves them from `baseOffset`, or as a producer sends them. */
function batchOf(text: string, baseOffset?: number): Buffer {
  const record = { timestamp: 1, value: Buffer.from(text) };
  const batch = buildBatch([record, record]);
  if (baseOffset === undefined) return batch;
  writeInt64(batch, baseOffset, BatchField.baseOffset);
  batch.writeInt32BE(0, BatchField.leaderEpoch);
  return batch;
}

test('a good Produce reply acknowledges each of its partitions', (t) => {
  t.deepEqual(acknowledgedBy(3, [{ index: 999 }, { index: 0 }, { index: 4 }]), [999, 0, 4]);
});

test('an error on the last partition of a reply fails the run', (t) => {
  const partitions = [{ index: 0 }, { index: 1 }, { index: 2, errorCode: ErrorCode.INVALID_RECORD }];
  t.throws(() => acknowledgedBy(3, partitions), { message: 'Produce failed on partition 2 with INVALID_RECORD' });
});

test('a reply that leaves a batch out fails the run', (t) => {
  t.throws(() => acknowledgedBy(2, [{ index: 0 }]), { message: /answers 1 of 2 batches/ });
});

test('an end offset must equal what was acknowledged', (t) => {
  t.notThrows(() => checkEndOffsets([10, 20], [10, 20]));
  for (const ends of [[10, 19], [10, 21], [10]]) {
    t.throws(() => checkEndOffsets(ends, [10, 20]), { message: /^partition 1 ends at .* acknowledged 20/ });
  }
});

test('a fetched batch must start at the next offset', (t) => {
  t.is(checkFetchedBatch(batchOf('a', 6), batchOf('a'), 0, 6), 8);
  t.throws(() => checkFetchedBatch(batchOf('a', 8), batchOf('a'), 0, 6), { message: /offset 8 in place of 6/ });
  t.throws(() => checkFetchedBatch(batchOf('a', 4), batchOf('a'), 0, 6), { message: /offset 4 in place of 6/ });
});

test('a fetched batch must be the one that was sent', (t) => {
  t.throws(() => checkFetchedBatch(batchOf('b', 6), batchOf('a'), 0, 6), { message: /not the one that was sent/ });
});

test('a rebalance is over only when each partition has one owner and the shares are even', (t) => {
  const isOver = (...shares: number[][]) => isFairlyShared(shares, 4);
  t.true(isOver([3, 0], [1], [2]));
  t.false(isOver([0, 1], [2, 3], []), 'the newcomer has nothing');
  t.false(isOver([0], [1], [2]), 'a partition is on its way');
  t.false(isOver([0, 1], [1], [2]), 'a partition has two owners');
});
