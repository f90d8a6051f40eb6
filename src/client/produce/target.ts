// The topic that a producer writes to.
import { setTimeout as sleep } from 'node:timers/promises';
import { ErrorCode } from '../../protocol/errors.ts';
import { CreateTopics, DescribeConfigs, Metadata } from '../../protocol/generated/messages.ts';
import { isFailure, VarveError } from '../../system/errors.ts';
import { shellWord } from '../../system/format.ts';
import { checkCode, type TopicClient } from '../topic-client.ts';

/** Apache Kafka shows a new topic only a moment after it has taken the request. */
const APPEAR_TRIES = 20;
const APPEAR_PAUSE_MS = 100;
const CREATE_TIMEOUT_MS = 20_000;
const TOPIC_RESOURCE = 2;
/** Under Kafka's default for max.message.bytes. */
const BATCH_BYTES = 1_000_000;
const HOUR_MS = 3_600_000;

export interface Target {
  partitionCount: number;
  isNew: boolean;
  // What its settings allow, as far as they are known.
  batchBytes: number;
  needsKeys: boolean;
  maxBehindMs: number;
  maxAheadMs: number;
}

async function countPartitions(client: TopicClient): Promise<number> {
  try {
    return (await client.lookUp()).length;
  } catch (error) {
    if (isFailure(error, 'missing')) return 0;
    throw error;
  }
}

/** Without a count, it is left to the broker whether and how, as for any Kafka producer. */
async function create(client: TopicClient, numPartitions: number | undefined): Promise<void> {
  const { topic: name, anyBroker } = client;
  if (numPartitions === undefined) {
    const { topics } = await client.call(anyBroker, Metadata, 4, { topics: [{ name }], allowAutoTopicCreation: true });
    if (topics[0]?.errorCode !== ErrorCode.INVALID_TOPIC_EXCEPTION) return;
    throw new VarveError('usage', `"${name}" cannot name a topic. Use up to 249 letters, digits and . _ -`);
  }
  const request = { topics: [{ name, numPartitions, replicationFactor: -1 }], timeoutMs: CREATE_TIMEOUT_MS };
  for (const { errorCode, errorMessage } of (await client.call(anyBroker, CreateTopics, 4, request)).topics) {
    // The advice for a user who may not create it comes below.
    if (errorCode === ErrorCode.TOPIC_ALREADY_EXISTS || errorCode === ErrorCode.TOPIC_AUTHORIZATION_FAILED) continue;
    checkCode(errorCode, `creating the topic ${name}`, errorMessage);
  }
}

/** A user who may write need not be allowed to see the settings. Then Kafka's defaults stand in. */
async function limitsOf(client: TopicClient): Promise<Omit<Target, 'partitionCount' | 'isNew'>> {
  const resources = [{ resourceType: TOPIC_RESOURCE, resourceName: client.topic, configurationKeys: null }];
  const { results } = await client.retry(() => client.call(client.anyBroker, DescribeConfigs, 1, { resources }));
  const settings = new Map(results[0]?.configs.map(({ name, value }) => [name, value]));
  const stampsTime = settings.get('message.timestamp.type') === 'LogAppendTime';
  const timeLimit = (side: string, otherwise: number): number =>
    stampsTime ? Infinity : Number(settings.get(`message.timestamp.${side}.max.ms`) ?? otherwise);
  return {
    batchBytes: Math.min(Number(settings.get('max.message.bytes') ?? Infinity), BATCH_BYTES),
    needsKeys: settings.get('cleanup.policy')?.includes('compact') ?? false,
    maxBehindMs: timeLimit('before', Infinity),
    maxAheadMs: timeLimit('after', settings.size > 0 ? Infinity : HOUR_MS),
  };
}

/** Finds the client's topic, or creates it. */
export async function openTarget(client: TopicClient, newPartitionCount?: number): Promise<Target> {
  let partitionCount = await countPartitions(client);
  const isNew = partitionCount === 0;
  if (isNew) await create(client, newPartitionCount);
  for (let tries = 0; partitionCount === 0; tries++) {
    if (tries === APPEAR_TRIES) {
      const cure = `Check the name, or run "varve topics create ${shellWord(client.topic)}" as a user who may.`;
      throw new VarveError('missing', `There is no topic "${client.topic}", and the broker did not create it. ${cure}`);
    }
    if (tries > 0) await sleep(APPEAR_PAUSE_MS);
    partitionCount = await countPartitions(client);
  }
  return { partitionCount, isNew, ...(await limitsOf(client)) };
}
