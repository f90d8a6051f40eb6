import type { Handler } from '../../handler.ts';
import { createPartitions } from './create-partitions.ts';
import { createTopics } from './create-topics.ts';
import { deleteTopics } from './delete-topics.ts';
import { describeTopicPartitions } from './describe-topic-partitions.ts';
import { metadata } from './metadata.ts';

export const topicHandlers: readonly Handler[] = [
  metadata,
  createTopics,
  deleteTopics,
  createPartitions,
  describeTopicPartitions,
];
