import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import {
  CreatePartitions,
  type CreatePartitionsRequestTopics as Wanted,
} from '../../../protocol/generated/messages.ts';
import { isInternalTopic } from '../../../storage/internal-topics.ts';
import type { Topic } from '../../../storage/topics.ts';
import { defineHandler, type Node } from '../../handler.ts';
import { forEachDistinct, refused, type Outcome } from './outcome.ts';
import {
  checkPlacement,
  MAX_NEW_PARTITIONS_PER_REQUEST,
  MAX_PARTITIONS_PER_TOPIC,
  repeatedTopic,
  tooManyPartitions,
  unknownTopic,
} from './rules.ts';

export const createPartitions = defineHandler(CreatePartitions, [0, 3], async (request, { topics, node }) => {
  const found = await forEachDistinct(
    request.topics,
    ({ name }) => name,
    async (wanted, isRepeated) => ({ wanted, isRepeated, topic: await topics.byName(wanted.name) }),
  );
  let total = 0;
  for (const { wanted, topic } of found) if (topic) total += Math.max(wanted.count - topic.partitionCount, 0);

  async function grow({ wanted, isRepeated, topic }: (typeof found)[number]): Promise<Outcome> {
    if (isRepeated) throw repeatedTopic();
    if (total > MAX_NEW_PARTITIONS_PER_REQUEST) throw tooManyPartitions();
    if (!topic) throw unknownTopic();
    checkGrowth(topic, wanted, node);
    if (!request.validateOnly) await topics.grow(topic, wanted.count);
    return {};
  }
  const results = found.map(async (each) => ({ name: each.wanted.name, ...(await grow(each).catch(refused)) }));
  return { results: await Promise.all(results) };
});

function checkGrowth({ name, partitionCount }: Topic, { count, assignments }: Wanted, node: Node): void {
  if (isInternalTopic(name)) {
    const message = `Topic '${name}' cannot grow: its partition count decides where each key's state is kept.`;
    throw new KafkaError(ErrorCode.INVALID_REQUEST, message);
  }
  if (count <= partitionCount) {
    const message = `Topic '${name}' already has ${partitionCount} partitions, and can only grow.`;
    throw new KafkaError(ErrorCode.INVALID_PARTITIONS, message);
  }
  if (count > MAX_PARTITIONS_PER_TOPIC) {
    throw new KafkaError(ErrorCode.POLICY_VIOLATION, `A topic has at most ${MAX_PARTITIONS_PER_TOPIC} partitions.`);
  }
  if (assignments === null) return;
  if (assignments.length !== count - partitionCount) {
    const message = `${count - partitionCount} new partitions need as many assignments, not ${assignments.length}.`;
    throw new KafkaError(ErrorCode.INVALID_REPLICA_ASSIGNMENT, message);
  }
  checkPlacement(assignments, node);
}
