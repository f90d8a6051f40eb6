import { ErrorCode } from '../../../protocol/errors.ts';
import { OffsetDelete } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { forKnownPartitions } from './offset-partitions.ts';
import { refused } from './refused.ts';

export const offsetDelete = defineHandler(OffsetDelete, [0, 0], ({ groupId, topics }, services) => {
  if (groupId === '') return { errorCode: ErrorCode.INVALID_GROUP_ID };
  return forKnownPartitions(topics, services, false, (known) =>
    services.groups.offsets.delete(
      groupId,
      known.map(({ topic, partition }) => ({ topic: topic.name, partition: partition.partitionIndex })),
    ),
  ).then((replies) => ({ topics: replies }), refused);
});
