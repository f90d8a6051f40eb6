import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import { isInternalTopic } from '../../../storage/internal-topics.ts';
import type { Placement } from '../../../storage/placement.ts';
import { topicNameFault } from '../../../storage/topic-name.ts';

/** As in Kafka. */
export const MAX_NEW_PARTITIONS_PER_REQUEST = 10_000;
/** librdkafka rejects the metadata of a larger topic, and with it the whole reply. */
export const MAX_PARTITIONS_PER_TOPIC = 100_000;

export function tooManyPartitions(): KafkaError {
  const message = `One request may add at most ${MAX_NEW_PARTITIONS_PER_REQUEST} partitions.`;
  return new KafkaError(ErrorCode.POLICY_VIOLATION, message);
}

export function repeatedTopic(): KafkaError {
  return new KafkaError(ErrorCode.INVALID_REQUEST, 'The request names this topic more than once.');
}

export function unknownTopic(): KafkaError {
  return new KafkaError(ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, 'This topic does not exist.');
}

export function checkTopicName(name: string): void {
  const fault = topicNameFault(name);
  if (fault) throw new KafkaError(ErrorCode.INVALID_TOPIC_EXCEPTION, fault);
}

/** Throws unless a client may create a topic of this name. */
export function checkNewTopicName(name: string): void {
  checkTopicName(name);
  if (name === '__cluster_metadata' || isInternalTopic(name)) {
    throw new KafkaError(ErrorCode.INVALID_REQUEST, `The name '${name}' is reserved for the broker's own use.`);
  }
  // Internal topics are created on first use, and a name that collides with one would block that for good.
  const twin = name.replaceAll('.', '_');
  if (isInternalTopic(twin)) throw collision(name, twin);
}

export function collision(name: string, other: string): KafkaError {
  const message = `Topic '${name}' collides with '${other}': names must differ in more than '.' and '_'.`;
  return new KafkaError(ErrorCode.INVALID_TOPIC_EXCEPTION, message);
}

/** Of a list of replicas only the first counts, but as in Kafka all must be there. */
export function checkReplicas(brokerIds: readonly number[], { nodes }: Placement): void {
  const ids = nodes.map(({ id }) => id);
  const isSound =
    brokerIds.length > 0 && brokerIds.length <= ids.length && new Set(brokerIds).size === brokerIds.length;
  if (isSound && brokerIds.every((id) => ids.includes(id))) return;
  const rule = ids.length === 1 ? `broker ${ids[0]} alone` : `one or more of the brokers ${ids.join(', ')}, each once`;
  throw new KafkaError(ErrorCode.INVALID_REPLICA_ASSIGNMENT, `Each partition must be assigned to ${rule}.`);
}
