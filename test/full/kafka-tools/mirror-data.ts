// What the MirrorMaker test does over the bare protocol, beyond plain keys and values.
import type { Connection } from '../../../src/client/connection.ts';
import { checkCode } from '../../../src/client/topic-client.ts';
import { committedBatches } from '../../../src/client/committed-batches.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { DeleteRecords, DeleteTopics, Fetch, OffsetCommit } from '../../../src/protocol/generated/messages.ts';
import { READ_COMMITTED } from '../../../src/protocol/isolation.ts';
import { RecordCursor } from '../../../src/protocol/record-cursor.ts';
import { eventually } from '../../../src/compat/eventually.ts';
import { createTopic, produce } from '../../support/records.ts';

const bytes = (text: string | null) => (text === null ? null : Buffer.from(text));
const header = (key: string, value: string | null) => ({ key, value: bytes(value) });
const START_MS = Date.now() - 3_600_000;

/** A compacted topic's records. The last two replace the first two, and one of them is a tombstone. */
export const PROFILES = [
  { key: 'ada', value: 'first', headers: [] },
  { key: 'bo', value: 'only', headers: [header('trace', '1')] },
  { key: 'ada', value: 'second', headers: [header('trace', '2'), header('trace', ''), header('年縞', null)] },
  { key: 'bo', value: null, headers: [header('reason', 'left')] },
].map(({ key, value, headers }, at) => ({ key: bytes(key), value: bytes(value), headers, timestamp: START_MS + at }));

export async function writeProfiles(wire: Connection) {
  await createTopic(wire, 'profiles', 1, { 'cleanup.policy': 'compact,delete' });
  await eventually('the profiles to be written', async () => {
    return (await produce(wire, 'profiles', 0, buildBatch(PROFILES))).errorCode === 0;
  });
}

export async function readProfiles(wire: Connection) {
  const topics = [{ topic: 'profiles', partitions: [{ partition: 0, fetchOffset: 0, partitionMaxBytes: 1 << 20 }] }];
  const [fetched] = (await wire.call(Fetch, 12, { isolationLevel: READ_COMMITTED, topics })).responses[0].partitions;
  checkCode(fetched.errorCode, 'Reading profiles');
  const records = [];
  for (const batch of committedBatches(fetched)) {
    for (const cursor = new RecordCursor(batch); cursor.next();) {
      const { key, value, headers, timestamp } = cursor;
      records.push({ key, value, headers, timestamp });
    }
  }
  return records;
}

/** Sets a group's offset in each partition of `orders`. */
export async function commitOffsets(wire: Connection, groupId: string, offsets: number[]) {
  const partitions = offsets.map((next, partitionIndex) => ({ partitionIndex, committedOffset: BigInt(next) }));
  const { topics } = await wire.call(OffsetCommit, 8, { groupId, topics: [{ name: 'orders', partitions }] });
  for (const { errorCode } of topics[0].partitions) checkCode(errorCode, `Committing for ${groupId}`);
}

/** Deletes one topic, and all records of another's first partition. */
export async function deleteFrom(wire: Connection, names: { wholeTopic: string; recordsOf: string }) {
  const timeoutMs = 30_000;
  const { responses } = await wire.call(DeleteTopics, 5, { topicNames: [names.wholeTopic], timeoutMs });
  checkCode(responses[0].errorCode, 'Deleting a topic');
  const topics = [{ name: names.recordsOf, partitions: [{ partitionIndex: 0, offset: -1 }] }];
  const reply = await wire.call(DeleteRecords, 2, { topics, timeoutMs });
  checkCode(reply.topics[0].partitions[0].errorCode, 'Deleting records');
}
