import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../src/client/connection.ts';
import { batchEndOffset, splitBatches } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { DeleteTopics, Fetch, IncrementalAlterConfigs, Produce } from '../../../src/protocol/generated/messages.ts';
import { RecordCursor } from '../../../src/protocol/record-cursor.ts';
import { checkCode, PRODUCE_VERSION } from '../generator/checks.ts';
import { createTopic } from '../generator/topic.ts';
import { MB } from '../stats.ts';
import type { Load } from './load.ts';

const MAX_RECORDS = 2_000_000;
const RECORDS_PER_KEY = 4;
const RECORDS_PER_BATCH = 500;
const VALUE = Buffer.alloc(100, 'value');
const IN_FLIGHT = 8;
/** The shortest at which Varve looks for work. */
const LOOK_MS = 100;
const POLL_MS = 10;
/** Kafka begins a new segment for a record that is a week younger than the last one's first. */
const AGE_MS = 8 * 24 * 60 * 60_000;
const TOPIC_RESOURCE = 2;
const TIMEOUT_MS = 60_000;

const keyOf = (number: number) => Buffer.from(`customer-${String(number).padStart(7, '0')}`);

/** The records, whose keys come in the order of a fixed random series, and the offsets that compaction leaves. */
function makeLog(count: number) {
  const keyCount = count / RECORDS_PER_KEY;
  let seed = 1;
  const keys = Int32Array.from({ length: count }, () => (seed = (seed * 48_271) % 0x7fffffff) % keyCount);
  const newest = new Int32Array(keyCount).fill(-1);
  keys.forEach((key, offset) => (newest[key] = offset));
  const timestamp = Date.now() - AGE_MS;
  const batches = Array.from({ length: count / RECORDS_PER_BATCH }, (_, index) => {
    const own = keys.subarray(index * RECORDS_PER_BATCH, (index + 1) * RECORDS_PER_BATCH);
    return buildBatch(Array.from(own, (key) => ({ key: keyOf(key), value: VALUE, timestamp })));
  });
  const lastReplaced = keys.findLastIndex((key, offset) => newest[key] !== offset);
  return { keys, batches, lastReplaced, survivors: newest.filter((offset) => offset >= 0).sort() };
}

/** A topic of one partition. */
function topicOn(connection: Connection, name: string) {
  return {
    async configure(settings: Record<string, string>) {
      const configs = Object.entries(settings).map(([name, value]) => ({ name, value }));
      const resources = [{ resourceType: TOPIC_RESOURCE, resourceName: name, configs }];
      const { responses } = await connection.call(IncrementalAlterConfigs, 1, { resources });
      checkCode(responses[0]!.errorCode, 'IncrementalAlterConfigs');
    },
    async write(records: Buffer) {
      const topicData = [{ name, partitionData: [{ index: 0, records }] }];
      const reply = await connection.call(Produce, PRODUCE_VERSION, { acks: -1, timeoutMs: TIMEOUT_MS, topicData });
      checkCode(reply.responses[0]!.partitionResponses[0]!.errorCode, 'Produce');
    },
    /** Returns the offset after what it has read. */
    async read(fetchOffset: number, maxBytes: number, look: (record: RecordCursor) => void) {
      const topics = [{ topic: name, partitions: [{ partition: 0, fetchOffset, partitionMaxBytes: maxBytes }] }];
      const reply = await connection.call(Fetch, 11, { maxWaitMs: 500, minBytes: 1, maxBytes, topics });
      const { errorCode, records } = reply.responses[0]!.partitions[0]!;
      checkCode(errorCode, 'Fetch');
      let nextOffset = fetchOffset;
      for (const batch of splitBatches(records!)) {
        for (const record = new RecordCursor(batch); record.next();) if (record.offset >= fetchOffset) look(record);
        nextOffset = batchEndOffset(batch);
      }
      return nextOffset;
    },
    delete: () => connection.call(DeleteTopics, 4, { topicNames: [name], timeoutMs: TIMEOUT_MS }),
  };
}

let log: ReturnType<typeof makeLog> | undefined;

export const compactionLoad: Load = {
  ...{ name: 'compaction', kind: 'compaction', target: 2, maxWarmSeconds: 6 },
  varveArgs: ['--segment-age', `${LOOK_MS}ms`],
  kafkaSettings: { 'log.cleaner.backoff.ms': LOOK_MS },
  description:
    `one partition holds ${MAX_RECORDS.toLocaleString('en')} records of ${VALUE.length} B (fewer if a round is ` +
    `smaller), ${RECORDS_PER_KEY} for each key on average and in random order, all outside Kafka's active segment. ` +
    'The time runs from lifting `min.compaction.lag.ms` until a Fetch shows that the last replaced record is gone. ' +
    `So that their waits hardly count, both look for work every ${LOOK_MS} ms and not every 15 s ` +
    '(`log.cleaner.backoff.ms`, `--segment-age`). Each survivor is then read and checked.',
  async open({ address }, roundBytes) {
    const batchCount = Math.floor(Math.min(MAX_RECORDS, roundBytes / VALUE.length) / RECORDS_PER_BATCH);
    const { keys, batches, lastReplaced, survivors } = (log ??= makeLog(batchCount * RECORDS_PER_BATCH));
    const connection = await Connection.open(address, 'bench');
    let topicCount = 0;
    let topic: ReturnType<typeof topicOn> | undefined;
    return {
      async prepare() {
        await topic?.delete();
        const name = `keyed-${topicCount++}`;
        const configs = { 'cleanup.policy': 'compact', 'min.compaction.lag.ms': String(2 * AGE_MS) };
        await createTopic(address, 1, name, configs);
        const { write } = (topic = topicOn(connection, name));
        for (let at = 0; at < batches.length; at += IN_FLIGHT) {
          await Promise.all(batches.slice(at, at + IN_FLIGHT).map(write));
        }
        await write(buildBatch([{ key: Buffer.from('last'), value: VALUE, timestamp: Date.now() }]));
        // Varve seals meanwhile.
        await sleep(3 * LOOK_MS);
      },
      async run(_limits, tally) {
        await topic!.configure({ 'min.compaction.lag.ms': '0' });
        for (let isThere = true; isThere;) {
          await sleep(POLL_MS);
          const offsets = new Set<number>();
          const nextOffset = await topic!.read(lastReplaced, 1, ({ offset }) => offsets.add(offset));
          isThere = nextOffset === lastReplaced || offsets.has(lastReplaced);
        }
        tally.count(keys.length, batches.length * batches[0]!.length);
      },
      async verify() {
        let seen = 0;
        const check = ({ offset, key, value }: RecordCursor) => {
          if (offset === keys.length) return;
          const isDue = offset === survivors[seen++] && key?.equals(keyOf(keys[offset]!)) && value?.equals(VALUE);
          if (!isDue) throw new Error(`compaction left offset ${offset}, where ${survivors[seen - 1]} was due`);
        };
        for (let offset = 0; offset < keys.length;) offset = await topic!.read(offset, 8 * MB, check);
        if (seen !== survivors.length) throw new Error(`compaction left ${seen} of ${survivors.length} keys`);
      },
      close: () => connection.close(),
    };
  },
};
