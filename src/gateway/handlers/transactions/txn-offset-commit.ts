import type { PartitionCommit } from '../../../coordinator/offsets/commit.ts';
import { ErrorCode, refusal } from '../../../protocol/errors.ts';
import { TxnOffsetCommit, type TxnOffsetCommitRequest } from '../../../protocol/generated/messages.ts';
import { OFFSETS_TOPIC } from '../../../storage/internal-topics.ts';
import { defineHandler, type Services } from '../../handler.ts';
import { commitKnown } from '../groups/offset-partitions.ts';
import { isPassing, writeCode } from './codes.ts';

const FIRST_WITH_ABORTABLE = 4;
/** KIP-890: no AddOffsetsToTxn comes first. */
const FIRST_TO_ENLIST = 5;
/** It also tells a missing group and a stale member epoch from a wrong generation. */
const FIRST_WITH_TOPIC_IDS = 6;

export const txnOffsetCommit = defineHandler(TxnOffsetCommit, [0, 6], async (request, services, { version }) => ({
  topics: await commitKnown(request.topics, services, version >= FIRST_WITH_TOPIC_IDS, async (offsets) =>
    (await commit(request, offsets, services, version)).map((code) => clientCode(code, version)),
  ),
}));

async function commit(
  request: TxnOffsetCommitRequest,
  offsets: PartitionCommit[],
  { transactions, groups }: Services,
  version: number,
): Promise<ErrorCode[]> {
  const { transactionalId, producerId, producerEpoch, generationIdOrMemberEpoch: generation } = request;
  const partition = groups.offsets.partitionOf(request.groupId);
  const claim = { transactionalId, producerId, producerEpoch, topic: OFFSETS_TOPIC.name, partition };
  const enlists = version >= FIRST_TO_ENLIST;
  const refused =
    transactions.verify(claim, enlists) ??
    (await transactions.admit(claim, enlists ? [{ name: claim.topic, partitions: [partition] }] : undefined));
  if (refused) return offsets.map(() => refused);
  // The transaction can end while the group's shard loads, so the check that counts is made within its step.
  const verify = (): ErrorCode => transactions.verify(claim, false) ?? ErrorCode.CONCURRENT_TRANSACTIONS;
  return groups.offsets
    .commit({ ...request, generation, version, offsets, transaction: { producerId, producerEpoch, verify } })
    .catch((error: unknown) => offsets.map(() => refusal(error).code));
}

function clientCode(code: ErrorCode, version: number): ErrorCode {
  // The one code on which every client tries this request again.
  if (isPassing(code)) return ErrorCode.COORDINATOR_NOT_AVAILABLE;
  const isTooNew = code === ErrorCode.GROUP_ID_NOT_FOUND || code === ErrorCode.STALE_MEMBER_EPOCH;
  if (isTooNew && version < FIRST_WITH_TOPIC_IDS) return ErrorCode.ILLEGAL_GENERATION;
  return writeCode(code, version >= FIRST_WITH_ABORTABLE);
}
