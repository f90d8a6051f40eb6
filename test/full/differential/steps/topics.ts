import * as api from '../../../../src/protocol/generated/messages.ts';
import { ZERO_UUID } from '../../../../src/protocol/uuid.ts';
import { errorCodesIn } from '../tree.ts';
import { UNKNOWN_TOPIC_ID, type Step, type World } from '../world.ts';
import { anyConfigs, logConfigs } from './config-values.ts';

export const TIMEOUT_MS = 30_000;

function badName({ random, prefix }: World) {
  return random.pick(['', '.', '..', `${prefix}a b`, `${prefix}é`, prefix.padEnd(250, 'x')]);
}

/** Mostly a topic without records, since the sequence takes a while to fill one again. */
function victim({ random, spareNames, logNames }: World) {
  return random.pick(random.percent(90) ? spareNames : logNames);
}

export function anyName(world: World) {
  return world.random.mostly(world.random.pick(world.topicNames), badName(world), `${world.prefix}absent`);
}

/** Some names, of which one now and then comes twice. */
function names(world: World, make: () => string) {
  const list = world.random.several(2, () => world.random.mostly(make(), badName(world)));
  return world.random.mostly(list, [...list, list[0]]);
}

async function settleIfChanged(world: World, reply: unknown, count: number, validateOnly = false) {
  if (!validateOnly && errorCodesIn(reply).length < count) await world.settle();
}

export async function createMissingLogs(world: World) {
  const topics = world.logNames
    .filter((name) => !world.topics.has(name))
    .map((name) => ({
      name,
      numPartitions: 1 + world.random.below(2),
      replicationFactor: 1,
      configs: logConfigs(world),
    }));
  if (topics.length === 0) return;
  await world.pair.ask(api.CreateTopics, world.version(api.CreateTopics, 2, 4), { topics, timeoutMs: TIMEOUT_MS });
  await world.settle();
}

function newTopic(world: World, name: string) {
  const { random } = world;
  const configs = anyConfigs(world);
  if (random.percent(80)) {
    const replicationFactor = random.mostly(random.pick([1, -1]), 0, -2, 3);
    return { name, configs, replicationFactor, numPartitions: random.mostly(random.pick([1, 2, -1]), 0, -2) };
  }
  const assignments = random.mostly([0, 1], [1], [0, 0]).map((partitionIndex) => ({
    partitionIndex,
    brokerIds: random.mostly([1], [], [7], [1, 1]),
  }));
  return { name, configs, assignments, numPartitions: random.mostly(-1, 2), replicationFactor: random.mostly(-1, 1) };
}

export const topicSteps: Record<string, Step> = {
  async CreateTopics(world, version) {
    const { random } = world;
    const topics = names(world, () => victim(world)).map((name) => newTopic(world, name));
    const validateOnly = version >= 1 && random.percent(25);
    const reply = await world.pair.ask(api.CreateTopics, version, { topics, validateOnly, timeoutMs: TIMEOUT_MS });
    await settleIfChanged(world, reply, reply?.topics.length ?? 0, validateOnly);
  },

  async DeleteTopics(world, version) {
    const { random } = world;
    const topicNames = names(world, () => victim(world));
    const topics = topicNames.map((name) => {
      const { topicId } = world.topic(name);
      const usual = random.flip() ? { name } : { name: null, topicId };
      return random.mostly(usual, { name, topicId }, { name: null, topicId: ZERO_UUID });
    });
    const reply = await world.pair.ask(api.DeleteTopics, version, { topicNames, topics, timeoutMs: TIMEOUT_MS });
    await settleIfChanged(world, reply, reply?.responses.length ?? 0);
    await createMissingLogs(world);
  },

  async CreatePartitions(world, version) {
    const { random } = world;
    const topics = names(world, () => random.pick(world.topicNames)).map((name) => {
      const count = world.topic(name).endOffsets.length + random.mostly(1, 0, -1, 2);
      const assignments = random.percent(70) ? null : [{ brokerIds: random.mostly([1], [], [7], [1, 1]) }];
      return { name, count, assignments };
    });
    const validateOnly = random.percent(25);
    const reply = await world.pair.ask(api.CreatePartitions, version, { topics, validateOnly, timeoutMs: TIMEOUT_MS });
    await settleIfChanged(world, reply, reply?.results.length ?? 0, validateOnly);
  },

  async Metadata(world, version) {
    const { random } = world;
    const allowAutoTopicCreation = version < 4 || random.percent(30);
    const named = names(world, () => (allowAutoTopicCreation ? random.pick(world.topicNames) : anyName(world)));
    const byId = named.map((name) => ({
      name: null,
      topicId: random.mostly(world.topic(name).topicId, UNKNOWN_TOPIC_ID),
    }));
    const listed = version >= 10 && random.percent(30) ? byId : named.map((name) => ({ name }));
    const topics = random.mostly(listed, [], version === 0 ? [] : null);
    const isAll = topics === null || (version === 0 && topics.length === 0);
    const request = {
      topics,
      allowAutoTopicCreation,
      includeClusterAuthorizedOperations: random.flip(),
      includeTopicAuthorizedOperations: random.flip(),
    };
    await world.pair.ask(api.Metadata, version, request, (reply) => {
      if (isAll) reply.topics = reply.topics.filter(({ name }) => world.owns(name));
    });
    if (allowAutoTopicCreation && named.some((name) => !world.topics.has(name))) await world.settle();
  },

  async DescribeTopicPartitions(world, version) {
    const { random } = world;
    // Kafka fails on an empty name when it pages.
    const topics = random.several(4, () => anyName(world) || '.').map((name) => ({ name }));
    const topicName = random.mostly(random.pick(topics).name, `${world.prefix}other`);
    const cursor = random.flip() ? null : { topicName, partitionIndex: random.mostly(random.below(2), 9, -1) };
    const responsePartitionLimit = random.pick([2000, 2000, 1, 2, 3, 0]);
    await world.pair.ask(api.DescribeTopicPartitions, version, { topics, cursor, responsePartitionLimit });
  },
};
