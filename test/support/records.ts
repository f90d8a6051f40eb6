// Small wire-level helpers for tests that care about what is stored more than about how it is asked for.
import type { Connection } from '../../src/client/connection.ts';
import { splitBatches } from '../../src/protocol/batch.ts';
import { buildBatch, type BatchOptions } from '../../src/protocol/build-batch.ts';
import { errorName } from '../../src/protocol/errors.ts';
import { CreateTopics, Fetch, Produce } from '../../src/protocol/generated/messages.ts';
import { RecordCursor } from '../../src/protocol/record-cursor.ts';
import { setTimeout as sleep } from 'node:timers/promises';

export async function createTopic(wire: Connection, name: string, numPartitions = 1, settings: object = {}) {
  const configs = Object.entries(settings).map(([name, value]) => ({ name, value: String(value) }));
  const topics = [{ name, numPartitions, replicationFactor: 1, configs }];
  const [created] = (await wire.call(CreateTopics, 7, { topics, timeoutMs: 10_000 })).topics;
  if (created.errorCode) throw new Error(`${errorName(created.errorCode)}: ${created.errorMessage}`);
  return created.topicId;
}

export function batchOf(values: string[], options?: BatchOptions, timestamp = 1_700_000_000_000) {
  return buildBatch(
    values.map((value) => ({ value: Buffer.from(value), timestamp })),
    options,
  );
}

export async function produce(wire: Connection, name: string, index: number, records: Buffer, timeoutMs = 30_000) {
  const topicData = [{ name, partitionData: [{ index, records }] }];
  return (await wire.call(Produce, 9, { acks: -1, timeoutMs, topicData })).responses[0].partitionResponses[0];
}

export async function fetchOnce(
  wire: Connection,
  topic: string,
  partition: number,
  fetchOffset: number,
  maxBytes = 1 << 20,
) {
  const topics = [{ topic, partitions: [{ partition, fetchOffset, partitionMaxBytes: maxBytes }] }];
  return (await wire.call(Fetch, 12, { maxWaitMs: 0, minBytes: 1, topics })).responses[0].partitions[0];
}

export function recordsIn(bytes: Buffer | null) {
  const records = [];
  for (const batch of splitBatches(bytes ?? Buffer.alloc(0))) {
    for (const cursor = new RecordCursor(batch); cursor.next();) {
      records.push({ offset: cursor.offset, key: cursor.key?.toString(), value: cursor.value?.toString() });
    }
  }
  return records;
}

/** Every value from `from` to the end. It throws on an error, a gap or a repeat. */
export async function readValues(wire: Connection, topic: string, partition = 0, from = 0, maxBytes?: number) {
  const values = [];
  for (let next = from; ;) {
    const { errorCode, records, highWatermark } = await fetchOnce(wire, topic, partition, next, maxBytes);
    if (errorCode) throw new Error(`${errorName(errorCode)} at offset ${next}`);
    const start = next;
    for (const { offset, value } of recordsIn(records).filter((record) => record.offset >= start)) {
      if (offset !== next++) throw new Error(`offset ${offset} came in place of ${next - 1}`);
      values.push(value);
    }
    if (next >= highWatermark) return values;
  }
}

/** Polls for something that background work brings about. The test's own time limit ends a wait in vain. */
export async function until(holds: () => unknown) {
  while (!(await holds())) await sleep(5);
}
