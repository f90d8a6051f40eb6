import type { ConsumerGroupDescription } from '../../../coordinator/consumer/describe.ts';
import { ErrorCode } from '../../../protocol/errors.ts';
import { ConsumerGroupDescribe } from '../../../protocol/generated/messages.ts';
import { mapInBatches } from '../../../system/batches.ts';
import { defineHandler } from '../../handler.ts';
import { GROUP_OPERATIONS } from '../operations.ts';
import { explained } from './refused.ts';

/** A group named twice is described once, as in DescribeGroups. Kafka puts the empty id first, and so does this. */
export const consumerGroupDescribe = defineHandler(ConsumerGroupDescribe, [0, 1], async (request, { groups }) => {
  const authorizedOperations = request.includeAuthorizedOperations ? GROUP_OPERATIONS : undefined;
  const describe = (groupId: string): Promise<ConsumerGroupDescription> =>
    groups.describeConsumer(groupId).then(
      (group) => ({ ...group, authorizedOperations }),
      (error) => ({ groupId, ...explained(error) }),
    );
  const groupIds = new Set(request.groupIds);
  const invalid = groupIds.delete('') ? [{ errorCode: ErrorCode.INVALID_GROUP_ID }] : [];
  return { groups: [...invalid, ...(await mapInBatches([...groupIds], describe))] };
});
