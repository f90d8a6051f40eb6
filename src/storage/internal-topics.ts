import type { TopicSpec } from './topics.ts';

/** Groups are spread over these partitions by a hash of their id, so the count never changes. */
export const OFFSETS_TOPIC: TopicSpec = {
  name: '__consumer_offsets',
  partitionCount: 50,
  configs: { 'cleanup.policy': 'compact', 'compression.type': 'producer', 'segment.bytes': '104857600' },
};

export const TRANSACTIONS_TOPIC: TopicSpec = {
  ...OFFSETS_TOPIC,
  name: '__transaction_state',
  configs: { ...OFFSETS_TOPIC.configs, 'compression.type': 'uncompressed' },
};

export function internalTopicSpec(name: string): TopicSpec | undefined {
  return [OFFSETS_TOPIC, TRANSACTIONS_TOPIC].find((spec) => spec.name === name);
}

export function isInternalTopic(name: string): boolean {
  return internalTopicSpec(name) !== undefined;
}
