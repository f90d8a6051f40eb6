import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../src/client/connection.ts';
import { CreateTopics, ListOffsets } from '../../../src/protocol/generated/messages.ts';
import { checkCode } from './checks.ts';

/** Serves every load that has a broker to itself. */
export const TOPIC = 'bench';
export const Isolation = { uncommitted: 0, committed: 1 };

const TIMEOUT_MS = 60_000;
const LATEST = -1;

export async function withConnection<T>(address: string, use: (connection: Connection) => Promise<T>): Promise<T> {
  const connection = await Connection.open(address, 'bench');
  return use(connection).finally(() => connection.close());
}

export async function readEndOffsets(
  address: string,
  partitionCount: number,
  isolationLevel = Isolation.uncommitted,
  name = TOPIC,
): Promise<number[]> {
  const partitions = Array.from({ length: partitionCount }, (_, index) => ({
    partitionIndex: index,
    timestamp: LATEST,
  }));
  const request = { replicaId: -1, isolationLevel, topics: [{ name, partitions }] };
  const reply = await withConnection(address, (connection) => connection.call(ListOffsets, 5, request));
  const ends: number[] = [];
  for (const { partitionIndex, errorCode, offset } of reply.topics.flatMap((topic) => topic.partitions)) {
    checkCode(errorCode, 'ListOffsets', partitionIndex);
    ends[partitionIndex] = offset;
  }
  return ends;
}

/** Returns once every partition answers, which on Kafka is some time after the topic exists. */
export async function createTopic(
  address: string,
  partitionCount: number,
  name = TOPIC,
  settings: Record<string, string> = {},
): Promise<void> {
  const configs = Object.entries(settings).map(([name, value]) => ({ name, value }));
  const topics = [{ name, numPartitions: partitionCount, replicationFactor: 1, configs }];
  const request = { topics, timeoutMs: TIMEOUT_MS };
  const reply = await withConnection(address, (connection) => connection.call(CreateTopics, 4, request));
  for (const { errorCode } of reply.topics) checkCode(errorCode, 'CreateTopics');
  await eventually(() => readEndOffsets(address, partitionCount, Isolation.uncommitted, name));
}

/** For what Kafka finishes after it has replied. */
export async function eventually<T>(attempt: () => Promise<T>): Promise<T> {
  for (const deadline = Date.now() + TIMEOUT_MS; ; await sleep(100)) {
    try {
      return await attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}
