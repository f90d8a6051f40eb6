import { OffsetForLeaderEpoch } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { loadPartitions, withEpoch } from '../../partition-lookup.ts';

/** One machine has one epoch, which ends where the log does. */
export const offsetForLeaderEpoch = defineHandler(OffsetForLeaderEpoch, [0, 4], async (request, services) => {
  const topics = request.topics.map(async ({ topic, partitions }) => {
    const find = await loadPartitions(
      services,
      { key: topic, isId: false },
      partitions.map((each) => each.partition),
    );
    return {
      topic,
      partitions: partitions.map(({ partition, currentLeaderEpoch, leaderEpoch }) => {
        const found = withEpoch(find(partition), currentLeaderEpoch, services);
        if (typeof found === 'number') return { partition, errorCode: found };
        if (leaderEpoch !== services.log.leaderEpoch) return { partition };
        return { partition, leaderEpoch, endOffset: found.durableOffset };
      }),
    };
  });
  return { topics: await Promise.all(topics) };
});
