// Requests about partitions, other than to write and read them.
import * as api from '../../../../src/protocol/generated/messages.ts';
import { BROKER_TIME, RECORD_TIME_MS } from '../normalise.ts';
import type { Step, World } from '../world.ts';
import { TIME_SPREAD_MS } from './batches.ts';
import { leaderEpoch, offsetNear } from './fetch.ts';
import { TIMEOUT_MS as timeoutMs } from './topics.ts';

const [END, START, NEWEST] = [-1, -2, -3];

async function endOf({ pair }: World, name: string, partitionIndex: number, isolationLevel: number) {
  const topics = [{ name, partitions: [{ partitionIndex, timestamp: END }] }];
  return (await pair.ask(api.ListOffsets, 7, { replicaId: -1, isolationLevel, topics }))!.topics[0].partitions[0]
    .offset;
}

export const logSteps: Record<string, Step> = {
  async ListOffsets(world, version) {
    const { random } = world;
    const time = () => RECORD_TIME_MS + random.below(TIME_SPREAD_MS + 5);
    const timestamp = () => random.mostly(random.pick([END, START, NEWEST, time(), time(), 0]), -4, -5, -6, -7);
    const topics = world.places(3).map(({ name, indexes, startOffsets }) => ({
      name,
      // Not sent: the list of differences needs it.
      startOffsets,
      partitions: random
        .nearlyAlways(indexes, version > 0 ? [...indexes, indexes[0]] : indexes)
        .map((partitionIndex) => ({
          partitionIndex,
          timestamp: timestamp(),
          currentLeaderEpoch: leaderEpoch(world),
        })),
    }));
    const request = { replicaId: -1, isolationLevel: random.below(2), topics, timeoutMs };
    await world.pair.ask(api.ListOffsets, version, request, (reply) => {
      for (const { name, partitions } of reply.topics) {
        for (const found of partitions) {
          const query = topics
            .find((each) => each.name === name)!
            .partitions.find((each) => each.partitionIndex === found.partitionIndex);
          // Which record is the newest depends on whether the broker stamped two within a millisecond.
          if (query!.timestamp === NEWEST && `${found.timestamp}` === BROKER_TIME) found.offset = -1;
        }
      }
    });
  },

  async OffsetForLeaderEpoch(world, version) {
    const topics = world.places().map(({ name, indexes }) => ({
      topic: name,
      partitions: indexes.map((partition) => ({
        partition,
        currentLeaderEpoch: leaderEpoch(world),
        leaderEpoch: world.random.mostly(0, -1, 4),
      })),
    }));
    await world.pair.ask(api.OffsetForLeaderEpoch, version, { replicaId: -1, topics });
  },

  async DeleteRecords(world, version) {
    const [{ name, indexes, endOffsets }] = world.places(1);
    const [partitionIndex] = indexes;
    const [end, stable] = [await endOf(world, name, partitionIndex, 0), await endOf(world, name, partitionIndex, 1)];
    // A cut into an open transaction leaves Kafka's last stable offset below the start of its log.
    const offset = stable < end ? world.random.below(stable + 1) : offsetNear(world, endOffsets[partitionIndex]);
    const topics = [{ name, partitions: [{ partitionIndex, offset }] }];
    const reply = await world.pair.ask(api.DeleteRecords, version, { topics, timeoutMs });
    for (const { name, partitions } of reply?.topics ?? []) {
      for (const { partitionIndex, lowWatermark, errorCode } of partitions)
        if (!errorCode) world.topic(name).startOffsets[partitionIndex] = lowWatermark;
    }
  },

  async DescribeProducers(world, version) {
    const topics = world.places(3).map(({ name, indexes }) => ({ name, partitionIndexes: indexes }));
    await world.pair.ask(api.DescribeProducers, version, { topics });
  },
};
