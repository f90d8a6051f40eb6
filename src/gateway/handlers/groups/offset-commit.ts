import { ErrorCode, refusal } from '../../../protocol/errors.ts';
import { OffsetCommit } from '../../../protocol/generated/messages.ts';
import { defineHandler } from '../../handler.ts';
import { commitKnown } from './offset-partitions.ts';

/** Kafka kept v0's offsets in ZooKeeper; here they are stored like any others. */
export const offsetCommit = defineHandler(OffsetCommit, [0, 10], async (request, services, { version, session }) => ({
  topics: await commitKnown(request.topics, services, version >= 10, async (offsets) => {
    const { generationIdOrMemberEpoch: generation, retentionTimeMs: retentionMs } = request;
    const { groupId, memberId, groupInstanceId } = request;
    const { principal } = session;
    const outcomes = await services.groups.offsets
      .commit({ groupId, memberId, groupInstanceId, generation, version, offsets, retentionMs, principal })
      .catch((error: unknown) => offsets.map(() => refusal(error).code));
    return outcomes.map((code) =>
      code === ErrorCode.GROUP_ID_NOT_FOUND && version < 9 ? ErrorCode.ILLEGAL_GENERATION : code,
    );
  }),
}));
