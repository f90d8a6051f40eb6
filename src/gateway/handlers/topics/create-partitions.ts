import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import {
  CreatePartitions,
  type CreatePartitionsRequestTopics as Wanted,
} from '../../../protocol/generated/messages.ts';
import { isInternalTopic } from '../../../storage/internal-topics.ts';
import type { Placement } from '../../../storage/placement.ts';
import type { Topic } from '../../../storage/topics.ts';
import { defineHandler } from '../../handler.ts';
import { forEachDistinct, refused, type Outcome } from '../outcome.ts';
import { assign } from './assign.ts';
import { mutator } from './mutation.ts';
import {
  checkReplicas,
  MAX_NEW_PARTITIONS_PER_REQUEST,
  MAX_PARTITIONS_PER_TOPIC,
  repeatedTopic,
  tooManyPartitions,
  unknownTopic,
} from './rules.ts';

const FIRST_WITH_QUOTA_ERROR = 3;

export const createPartitions = defineHandler(CreatePartitions, [0, 3], async (request, services, call) => {
  const mutate = mutator(call, FIRST_WITH_QUOTA_ERROR);
  const { topics, log } = services;
  const found = await forEachDistinct(
    request.topics,
    ({ name }) => name,
    async (wanted, isRepeated) => {
      // A lookup that fails is made again in `grow`, where the failure becomes that topic's error.
      return { wanted, isRepeated, topic: await topics.byName(wanted.name).catch(() => undefined) };
    },
  );
  let total = 0;
  for (const { wanted, topic } of found) if (topic) total += Math.max(wanted.count - topic.partitionCount, 0);

  async function grow({ wanted, isRepeated }: (typeof found)[number]): Promise<Outcome> {
    if (isRepeated) throw repeatedTopic();
    if (total > MAX_NEW_PARTITIONS_PER_REQUEST) throw tooManyPartitions();
    const topic = await topics.byName(wanted.name);
    if (!topic) throw unknownTopic();
    checkGrowth(topic, wanted, log.placement);
    await mutate(wanted.count - topic.partitionCount);
    const growth = { partitionCount: wanted.count - topic.partitionCount };
    if (request.validateOnly) return topics.checkRoom(topic.namespace, growth).then(() => ({}));
    await topics.grow(topic, wanted.count);
    const assignments = (wanted.assignments ?? []).map(({ brokerIds }, position, { length }) => ({
      partitionIndex: wanted.count - length + position,
      brokerIds,
    }));
    await assign(topic, assignments, services);
    return {};
  }
  const results = found.map(async (each) => ({ name: each.wanted.name, ...(await grow(each).catch(refused)) }));
  return { results: await Promise.all(results) };
});

function checkGrowth({ name, partitionCount }: Topic, { count, assignments }: Wanted, placement: Placement): void {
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
  for (const { brokerIds } of assignments) checkReplicas(brokerIds, placement);
}
