import { setImmediate as nextTurn } from 'node:timers/promises';
import test from 'ava';
import fc from 'fast-check';
import { TimeMerge } from '../../src/client/merge/time-merge.ts';
import { RangeCursor } from '../../src/client/range-cursor.ts';
import { TopicClient } from '../../src/client/topic-client.ts';
import { batchEndOffset, BatchField, Compression } from '../../src/protocol/batch.ts';
import { buildBatch } from '../../src/protocol/build-batch.ts';
import { Metadata } from '../../src/protocol/generated/messages.ts';
import { writeInt64 } from '../../src/protocol/int64.ts';

type Partition = { compression: Compression; records: { timeMs: number; sizeBytes: number }[] }[];

function encode(partition: Partition) {
  let offset = 0;
  return partition.map(({ compression, records }) => {
    const inputs = records.map(({ timeMs, sizeBytes }) => ({ timestamp: timeMs, value: Buffer.alloc(sizeBytes) }));
    const batch = buildBatch(inputs, { compression });
    writeInt64(batch, offset, BatchField.baseOffset);
    offset += records.length;
    return batch;
  });
}

/** Two brokers that answer after any number of turns, and may cut a reply short anywhere after its first batch. */
function clientOf(logs: Buffer[][], choices: Iterator<number>) {
  async function call(api: unknown, _version: number, request) {
    if (api === Metadata) {
      const partitions = logs.map((_, partitionIndex) => ({ partitionIndex, leaderId: partitionIndex % 2 }));
      return {
        brokers: [0, 1].map((nodeId) => ({ nodeId, host: 'mock', port: nodeId })),
        topics: [{ errorCode: 0, partitions }],
      };
    }
    for (let turns = choices.next().value % 3; turns > 0; turns--) await nextTurn();
    let isEmpty = true;
    const partitions = request.topics[0].partitions.map(({ partition, fetchOffset, partitionMaxBytes }) => {
      const rest = logs[partition].filter((batch) => batchEndOffset(batch) > fetchOffset);
      const allowed = choices.next().value % 4 === 0 ? 0 : partitionMaxBytes;
      const records = Buffer.concat(rest).subarray(0, Math.max(allowed, isEmpty ? rest[0].length : 0));
      isEmpty = false;
      return { partitionIndex: partition, errorCode: 0, records };
    });
    return { errorCode: 0, responses: [{ partitions }] };
  }
  return new TopicClient('mock:0', 't', 60_000, { open: () => ({ call, close: () => undefined }) });
}

async function merge(partitions: Partition[], memoryBytes: number, choices: Iterator<number>, window = {}) {
  const logs = partitions.map(encode);
  const client = clientOf(logs, choices);
  await client.lookUp();
  const cursors = logs.map(
    (log, partition) =>
      new RangeCursor({ partition, start: 0, end: log.length && batchEndOffset(log.at(-1)), ...window }),
  );
  const order: string[] = [];
  let mostOpenBytes = 0;
  await new TimeMerge(client, cursors, memoryBytes).pour({
    add({ range, offset, timeMs }) {
      order.push(`${range.partition}/${offset}@${timeMs}`);
      const open = cursors.reduce((sum, { record }) => sum + (record?.bytes.buffer.byteLength ?? 0), 0);
      mostOpenBytes = Math.max(mostOpenBytes, open);
      return choices.next().value % 5 > 0;
    },
    drain: () => (choices.next().value % 2 ? nextTurn() : Promise.resolve()),
  });
  return { order, mostOpenBytes };
}

/** The same order by another road: a stable sort by the highest time that a partition has shown so far. */
function expected(partitions: Partition[], { fromMs = -Infinity, toMs = Infinity } = {}) {
  return partitions
    .flatMap((batches, partition) => {
      let highest = -Infinity;
      return batches
        .flatMap(({ records }) => records)
        .map(({ timeMs }, offset) => ({
          name: `${partition}/${offset}@${timeMs}`,
          at: (highest = Math.max(highest, timeMs)),
        }));
    })
    .filter(({ at }) => at >= fromMs && at < toMs)
    .sort((a, b) => a.at - b.at)
    .map(({ name }) => name);
}

const record = fc.record({ timeMs: fc.integer({ min: -1, max: 40 }), sizeBytes: fc.constantFrom(0, 5, 30, 700) });
const batch = fc.record({
  compression: fc.constantFrom(Compression.none, Compression.none, Compression.zstd),
  records: fc.array(record, { minLength: 1, maxLength: 8 }),
});
const topic = fc.array(fc.array(batch, { maxLength: 5 }), { minLength: 1, maxLength: 6 });
const memory = fc.constantFrom(1, 1500, 6000, 1_000_000);
const choices = fc.infiniteStream(fc.noBias(fc.nat(59)));

test('the order depends on the records alone, whatever the batching, the memory and the timing', async (t) => {
  const property = fc.asyncProperty(topic, memory, choices, async (partitions, memoryBytes, stream) => {
    t.deepEqual((await merge(partitions, memoryBytes, stream)).order, expected(partitions));
  });
  await fc.assert(property, { seed: 8, numRuns: 200 });
});

test('a window of time is a stretch of that order, so windows that touch lose and repeat nothing', async (t) => {
  const window = fc.tuple(fc.nat(40), fc.nat(20)).map(([fromMs, spanMs]) => ({ fromMs, toMs: fromMs + spanMs }));
  const property = fc.asyncProperty(topic, memory, choices, window, async (partitions, memoryBytes, stream, times) => {
    t.deepEqual((await merge(partitions, memoryBytes, stream, times)).order, expected(partitions, times));
  });
  await fc.assert(property, { seed: 9, numRuns: 150 });
});

test('large batches, batches that inflate and large records in many partitions stay within the memory', async (t) => {
  const memoryBytes = 300_000;
  const shapes = [
    { compression: Compression.none, count: 30, sizeBytes: 1000 },
    { compression: Compression.zstd, count: 30, sizeBytes: 1000 },
    { compression: Compression.none, count: 2, sizeBytes: 30_000 },
  ];
  for (const { compression, count, sizeBytes } of shapes) {
    const records = Array.from({ length: count }, (_, timeMs) => ({ timeMs, sizeBytes }));
    const partitions = Array.from({ length: 50 }, () => [{ compression, records }]);
    const { order, mostOpenBytes } = await merge(partitions, memoryBytes, { next: () => ({ value: 1 }) });
    t.deepEqual(order, expected(partitions));
    t.true(mostOpenBytes <= memoryBytes, `${mostOpenBytes} bytes were held`);
  }
});
