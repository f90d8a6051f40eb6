import { OffsetForLeaderEpoch } from '../../../protocol/generated/messages.ts';
import { endOfEpoch } from '../../../storage/leader-epochs.ts';
import { defineHandler } from '../../handler.ts';
import { loadPartitions, withEpoch } from '../../partition-lookup.ts';

/** A consumer that is past the end of the epoch that it last read has records that this log lacks. */
export const offsetForLeaderEpoch = defineHandler(OffsetForLeaderEpoch, [0, 4], async (request, services) => {
  const topics = request.topics.map(async ({ topic, partitions }) => {
    const find = await loadPartitions(
      services,
      { key: topic, isId: false },
      partitions.map((each) => each.partition),
      partitions.map((each) => each.currentLeaderEpoch),
    );
    return {
      topic,
      partitions: partitions.map(({ partition, currentLeaderEpoch, leaderEpoch }) => {
        const found = withEpoch(find(partition), currentLeaderEpoch);
        if (typeof found === 'number') return { partition, errorCode: found };
        const end = endOfEpoch(found, leaderEpoch);
        return { partition, leaderEpoch: end?.epoch, endOffset: end?.endOffset };
      }),
    };
  });
  return { topics: await Promise.all(topics) };
});
