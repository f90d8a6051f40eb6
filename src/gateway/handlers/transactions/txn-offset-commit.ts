import type { PartitionCommit } from '../../../coordinator/offsets/commit.ts';
import { ErrorCode, refusal } from '../../../protocol/errors.ts';
import { TxnOffsetCommit, type TxnOffsetCommitRequest } from '../../../protocol/generated/messages.ts';
import { OFFSETS_TOPIC } from '../../../storage/internal-topics.ts';
import type { Partition } from '../../../storage/partition.ts';
import { isShared } from '../../../storage/placement.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { loadPartitions } from '../../partition-lookup.ts';
import { commitKnown } from '../groups/offset-partitions.ts';
import { isPassing, writeCode } from './codes.ts';

const FIRST_WITH_ABORTABLE = 4;
/** KIP-890: no AddOffsetsToTxn comes first. */
const FIRST_TO_ENLIST = 5;
/** It also tells a missing group and a stale member epoch from a wrong generation. */
const FIRST_WITH_TOPIC_IDS = 6;

export const txnOffsetCommit = defineHandler(TxnOffsetCommit, [0, 6], async (request, services, call) => ({
  topics: await commitKnown(request.topics, services, call.version >= FIRST_WITH_TOPIC_IDS, async (offsets) =>
    (await commit(request, offsets, services, call)).map((code) => clientCode(code, call.version)),
  ),
}));

async function commit(
  request: TxnOffsetCommitRequest,
  offsets: PartitionCommit[],
  services: Services,
  { version, session: { principal } }: Call,
): Promise<ErrorCode[]> {
  const { writeChecks, groups } = services;
  const { transactionalId, producerId, producerEpoch, generationIdOrMemberEpoch: generation } = request;
  const partition = groups.offsets.partitionOf(request.groupId);
  const claim = { transactionalId, producerId, producerEpoch, topic: OFFSETS_TOPIC.name, partition };
  const enlists = version >= FIRST_TO_ENLIST;
  const find = isShared(services.log.placement) ? await loadOffsets(partition, services) : () => undefined;
  if (typeof find === 'number') return offsets.map(() => find);
  const refused = writeChecks.verify(claim, find(), enlists) ?? (await writeChecks.admit([claim], enlists));
  // From here NOT_COORDINATOR speaks of the group's coordinator, which the client then looks for anew.
  if (refused) return offsets.map(() => (isPassing(refused) ? ErrorCode.COORDINATOR_NOT_AVAILABLE : refused));
  // The transaction can end while the group's shard loads, so the check that counts is made within its step.
  const verify = (): ErrorCode => writeChecks.verify(claim, find(), false) ?? ErrorCode.CONCURRENT_TRANSACTIONS;
  return groups.offsets
    .commit({ ...request, generation, version, offsets, principal, transaction: { producerId, producerEpoch, verify } })
    .catch((error: unknown) => offsets.map(() => refusal(error).code));
}

/** In a cluster the write's guard belongs to the group's partition. */
async function loadOffsets(index: number, services: Services): Promise<(() => Partition | undefined) | ErrorCode> {
  const refused = await services.groups.prepare().catch((error: unknown) => refusal(error).code);
  if (refused) return refused;
  const find = await loadPartitions(services, { key: OFFSETS_TOPIC.name, isId: false }, [index]);
  const loaded = (): Partition | undefined => {
    const found = find(index);
    return typeof found === 'number' ? undefined : found;
  };
  return loaded() ? loaded : ErrorCode.NOT_COORDINATOR;
}

function clientCode(code: ErrorCode, version: number): ErrorCode {
  if (code === ErrorCode.NOT_COORDINATOR) return code;
  // The one code on which every client tries this request again.
  if (isPassing(code)) return ErrorCode.COORDINATOR_NOT_AVAILABLE;
  const isTooNew = code === ErrorCode.GROUP_ID_NOT_FOUND || code === ErrorCode.STALE_MEMBER_EPOCH;
  if (isTooNew && version < FIRST_WITH_TOPIC_IDS) return ErrorCode.ILLEGAL_GENERATION;
  return writeCode(code, version >= FIRST_WITH_ABORTABLE);
}
