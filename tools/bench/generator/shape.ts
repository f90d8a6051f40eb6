import { randomBytes } from 'node:crypto';
import { Attribute, Compression } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { Produce } from '../../../src/protocol/generated/messages.ts';
import { PRODUCE_VERSION } from './checks.ts';
import { jsonEvents } from './events.ts';
import { TOPIC } from './topic.ts';
import { encodeFrame } from './wire.ts';

export type Codec = keyof typeof Compression;

export interface Shape {
  topic?: string;
  partitions: number;
  connections: number;
  /** Each goes to another partition. */
  batchesPerRequest: number;
  recordsPerBatch: number;
  /** So many random bytes, or a JSON event in a batch with this codec. */
  record: number | Codec;
  /** Each connection is then a producer with an id of its own. */
  guarantee?: 'idempotent' | 'transactional';
}

export function batchOf({ recordsPerBatch: length, record, guarantee }: Shape): Buffer {
  const timestamp = Date.now();
  const attributes = guarantee === 'transactional' ? Attribute.transactional : 0;
  if (typeof record !== 'number') {
    return buildBatch(jsonEvents(length, timestamp), { attributes, compression: Compression[record] });
  }
  const records = Array.from({ length }, () => ({ timestamp, value: randomBytes(record) }));
  return buildBatch(records, { attributes });
}

/** Those that a request writes, by its place in the round of the partitions. */
export function partitionsAt({ batchesPerRequest: length, partitions }: Shape, place: number): number[] {
  return Array.from({ length }, (_, index) => (place * length + index) % partitions);
}

export function requestOf(shape: Shape, records: Buffer, place: number, transactionalId: string | null = null): Buffer {
  const partitionData = partitionsAt(shape, place).map((index) => ({ index, records }));
  const topicData = [{ name: shape.topic ?? TOPIC, partitionData }];
  return encodeFrame(Produce, PRODUCE_VERSION, { transactionalId, acks: -1, timeoutMs: 30_000, topicData });
}
