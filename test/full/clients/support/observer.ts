import type { ExecutionContext } from 'ava';
import { committedBatches } from '../../../../src/client/committed-batches.ts';
import { Connection } from '../../../../src/client/connection.ts';
import { checkCode } from '../../../../src/client/topic-client.ts';
import { Attribute, batchAttributes, batchEndOffset, splitBatches } from '../../../../src/protocol/batch.ts';
import { buildBatch } from '../../../../src/protocol/build-batch.ts';
import {
  DescribeConfigs,
  Fetch,
  ListGroups,
  Metadata,
  OffsetFetch,
} from '../../../../src/protocol/generated/messages.ts';
import { createTopic, produce, recordsIn } from '../../../support/records.ts';

/** Of every topic that these tests create. */
export const PARTITIONS = [0, 1, 2];

const TOPIC_RESOURCE = 2;

export interface Pair {
  key?: string;
  value?: string;
}

export interface Stored extends Pair {
  partition: number;
  offset: number;
  compression: number;
}

/** Writes and reads over the bare protocol, so that no client under test vouches for itself. */
export async function observe(t: ExecutionContext, { address }: { address: string }) {
  const wire = await Connection.open(address);
  t.teardown(() => wire.close());

  async function* batches(topic: string, partition: number, isCommitted: boolean, from = 0) {
    for (let fetchOffset = from; ;) {
      const topics = [{ topic, partitions: [{ partition, fetchOffset, partitionMaxBytes: 1 << 20 }] }];
      const request = { maxWaitMs: 0, minBytes: 1, isolationLevel: Number(isCommitted), topics };
      const [fetched] = (await wire.call(Fetch, 12, request)).responses[0].partitions;
      checkCode(fetched.errorCode, `Reading ${topic}`);
      const all = [...splitBatches(fetched.records!)];
      yield* isCommitted
        ? committedBatches(fetched)
        : all.filter((each) => !(batchAttributes(each) & Attribute.control));
      if (all.length > 0) fetchOffset = batchEndOffset(all.at(-1)!);
      if (fetchOffset >= (isCommitted ? fetched.lastStableOffset : fetched.highWatermark)) return;
    }
  }

  /** A group's offset in each partition, or -1. It throws while a transaction holds one. */
  async function offsets(groupId: string, name: string) {
    const request = { groupId, topics: [{ name, partitionIndexes: PARTITIONS }], requireStable: true };
    const { partitions } = (await wire.call(OffsetFetch, 7, request)).topics[0];
    for (const { errorCode } of partitions) checkCode(errorCode, `Fetching the offsets of ${groupId}`);
    return partitions.sort((a, b) => a.partitionIndex - b.partitionIndex).map((each) => Number(each.committedOffset));
  }

  return {
    create: (topic: string, settings = {}) => createTopic(wire, topic, PARTITIONS.length, settings),

    /** Deals the records out to the partitions in turn. */
    async write(topic: string, pairs: Pair[]) {
      const bytes = (text?: string) => (text === undefined ? null : Buffer.from(text));
      for (const partition of PARTITIONS) {
        const records = pairs
          .filter((_, index) => index % PARTITIONS.length === partition)
          .map(({ key, value }) => ({ key: bytes(key), value: bytes(value), timestamp: Date.now() }));
        checkCode((await produce(wire, topic, partition, buildBatch(records))).errorCode, `Writing ${topic}`);
      }
    },

    /** All records, by partition and then offset. */
    async read(topic: string, isolation: 'committed' | 'uncommitted' = 'committed') {
      const stored: Stored[] = [];
      for (const partition of PARTITIONS) {
        for await (const batch of batches(topic, partition, isolation === 'committed')) {
          const compression = batchAttributes(batch) & Attribute.compression;
          for (const record of recordsIn(batch)) stored.push({ partition, ...record, compression });
        }
      }
      return stored;
    },

    offsets,

    /** Whether no record, committed or not, lies at or after the group's offsets. */
    async hasConsumed(groupId: string, topic: string) {
      for (const [partition, from] of (await offsets(groupId, topic)).entries()) {
        for await (const batch of batches(topic, partition, false, Math.max(from, 0)))
          if (batchEndOffset(batch) > from) return false;
      }
      return true;
    },

    async group(id: string) {
      return (await wire.call(ListGroups, 5, {})).groups.find(({ groupId }) => groupId === id);
    },

    async topics() {
      const { topics } = await wire.call(Metadata, 12, { topics: null });
      return topics.flatMap(({ name, isInternal }) => (isInternal ? [] : [name])).sort();
    },

    async configs(resourceName: string) {
      const resources = [{ resourceType: TOPIC_RESOURCE, resourceName, configurationKeys: null }];
      const [{ configs }] = (await wire.call(DescribeConfigs, 4, { resources })).results;
      return Object.fromEntries(configs.map(({ name, value }) => [name, value]));
    },
  };
}

export type Observer = Awaited<ReturnType<typeof observe>>;

/** Records whose values compress even alone, since clients send a batch plain when compressing does not help. */
export function samples(count: number, from = 0) {
  return Array.from({ length: count }, (_, index) => ({
    key: `key-${from + index}`,
    value: `${from + index} ${'silt, lera, 年縞; '.repeat(20 + (index % 7))}.`,
  }));
}

/** `KEY<tab>VALUE` for each record, in an order that does not depend on a partitioner. */
export function sortedLines(pairs: Pair[]) {
  return pairs.map(({ key, value }) => `${key}\t${value}`).sort();
}

/** The offset after the last record of each partition. */
export function endsOf(records: Stored[]) {
  return PARTITIONS.map((index) => records.findLast(({ partition }) => partition === index)!.offset + 1);
}
