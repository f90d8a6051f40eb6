import { ErrorCode } from '../../../protocol/errors.ts';
import * as api from '../../../protocol/generated/messages.ts';
import { Operation, ResourceType } from '../../../security/access.ts';
import { hasPartition } from '../../../storage/topics.ts';
import * as refuse from '../../refusals.ts';
import type { Gate, Verdict } from '../gate.ts';
import { byParts, edited, row, whole, type Row, type Rule } from '../row.ts';
import { readsGroup } from './groups.ts';

const { transactionalId: TRANSACTIONAL_ID, cluster: CLUSTER } = ResourceType;

function writesId({ transactionalId }: { transactionalId: string }, gate: Gate): Verdict {
  return gate.on(TRANSACTIONAL_ID, Operation.write, transactionalId);
}

function judgeProducer({ transactionalId }: api.InitProducerIdRequest, gate: Gate): Verdict {
  if (transactionalId !== null) return writesId({ transactionalId }, gate);
  const isWriter = gate.services.security.access.allowsSomeTopic(gate.call.session, Operation.write);
  return isWriter ? undefined : gate.onCluster(Operation.idempotentWrite);
}

function actsAsBroker(gate: Gate): Verdict {
  return gate.isPeer ? undefined : gate.onCluster(Operation.clusterAction);
}

const addPartitions: Rule<api.AddPartitionsToTxnRequest, api.AddPartitionsToTxnResponseInput> = (
  request,
  gate,
  next,
) => {
  if (gate.call.version >= 4) return actsAsBroker(gate) ?? next(request);
  const why = writesId({ transactionalId: request.v3AndBelowTransactionalId }, gate);
  if (why) return refuse.addPartitionsToTxn(request, why);
  const asked = request.v3AndBelowTopics;
  const denied = new Set(asked.map(({ name }) => name).filter((name) => gate.onTopic(Operation.write, name)));
  return denied.size === 0 ? next(request) : refuseAdditions(asked, denied, gate);
};

/** A transaction takes in all of the partitions, or none. */
async function refuseAdditions(
  asked: api.AddPartitionsToTxnRequest['v3AndBelowTopics'],
  denied: ReadonlySet<string>,
  { services: { topics } }: Gate,
): Promise<api.AddPartitionsToTxnResponseInput> {
  const allowed = asked.filter(({ name }) => !denied.has(name));
  const found = new Map(await Promise.all(allowed.map(async ({ name }) => [name, await topics.byName(name)] as const)));
  const codeOf = (name: string, index: number): ErrorCode => {
    if (denied.has(name)) return ErrorCode.TOPIC_AUTHORIZATION_FAILED;
    return ErrorCode[hasPartition(found.get(name), index) ? 'OPERATION_NOT_ATTEMPTED' : 'UNKNOWN_TOPIC_OR_PARTITION'];
  };
  return { resultsByTopicV3AndBelow: refuse.additions(asked, codeOf) };
}

export const TRANSACTION_ROWS: readonly Row[] = [
  row(api.InitProducerId, whole(judgeProducer, refuse.noProducer)),
  row(api.AddPartitionsToTxn, addPartitions),
  row(
    api.AddOffsetsToTxn,
    whole((request, gate) => writesId(request, gate) ?? readsGroup(request, gate), refuse.outright),
  ),
  row(api.EndTxn, whole(writesId, refuse.noProducer)),
  row(
    api.WriteTxnMarkers,
    whole((_, gate) => (gate.may(CLUSTER, Operation.alter) ? undefined : actsAsBroker(gate)), refuse.writeTxnMarkers),
  ),
  row(
    api.DescribeTransactions,
    edited(
      ({ transactionStates }, gate) => ({
        transactionStates: transactionStates?.map((state) => ({
          ...state,
          topics: state.topics?.filter(({ topic }) => gate.sees(topic!)),
        })),
      }),
      byParts({
        lists: ['transactionalIds', 'transactionStates'],
        judge: (id, gate) => gate.on(TRANSACTIONAL_ID, Operation.describe, id),
        refuse: ({ transactionalIds }, why) => ({
          transactionStates: transactionalIds.map((transactionalId) => ({ transactionalId, ...why })),
        }),
      }),
    ),
  ),
  row(
    api.ListTransactions,
    edited(({ transactionStates }, gate) => ({
      transactionStates: transactionStates?.filter(({ transactionalId }) =>
        gate.may(TRANSACTIONAL_ID, Operation.describe, transactionalId ?? ''),
      ),
    })),
  ),
];
