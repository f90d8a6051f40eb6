// How each request that would write is answered by a read-only broker. Clients retry none of these codes.
import { ErrorCode } from '../../protocol/errors.ts';
import type { Api } from '../../protocol/codec.ts';
import * as api from '../../protocol/generated/messages.ts';
import type { Call, Handler, Services } from '../handler.ts';
import { TRANSACTION_KEY } from '../handlers/groups/find-coordinator.ts';
import * as refuse from '../refusals.ts';

export const READ_ONLY = 'This broker is read-only: it serves the archive of another. Send writes to that broker.';

const REFUSED = { errorCode: ErrorCode.POLICY_VIOLATION, errorMessage: READ_ONLY };
/** The one code on which every client gives up a transaction. */
const NO_TRANSACTIONS = { errorCode: ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED, errorMessage: READ_ONLY };

/** Returns the refusal, or nothing for a request that only reads and so goes to the handler. */
type Answer = (request: unknown, services: Services) => unknown;

function refusal<Request, Response>(
  { key }: Api<Request, unknown, unknown, Response>,
  build: refuse.Refuse<NoInfer<Request>, NoInfer<Response>>,
  why: refuse.Why = REFUSED,
  writes: (request: Request, services: Services) => boolean = () => true,
): [number, Answer] {
  return [
    key,
    (request, services) => (writes(request as Request, services) ? build(request as Request, why) : undefined),
  ];
}

function hasAcls(_request: unknown, { security }: Services): boolean {
  return security.access.isEnforced;
}

export const REFUSALS: ReadonlyMap<number, Answer> = new Map([
  refusal(api.Produce, refuse.produce),
  refusal(api.DeleteRecords, refuse.eachPartition),
  refusal(api.CreateTopics, refuse.createTopics),
  refusal(api.CreatePartitions, refuse.createPartitions),
  refusal(api.DeleteTopics, refuse.deleteTopics),
  refusal(api.AlterConfigs, refuse.alterConfigs),
  refusal(api.IncrementalAlterConfigs, refuse.alterConfigs),
  refusal(api.AlterUserScramCredentials, refuse.alterCredentials),
  refusal(api.AlterClientQuotas, refuse.alterQuotas),
  refusal(api.CreateAcls, refuse.createAcls, REFUSED, hasAcls),
  refusal(api.DeleteAcls, refuse.deleteAcls, REFUSED, hasAcls),
  refusal(api.FindCoordinator, refuse.findCoordinator, NO_TRANSACTIONS, ({ keyType }) => keyType === TRANSACTION_KEY),
  // An idempotent producer gets its id, since only the reply to its Produce has room to say why it is refused.
  refusal(api.InitProducerId, refuse.noProducer, NO_TRANSACTIONS, ({ transactionalId }) => transactionalId !== null),
  refusal(api.AddOffsetsToTxn, refuse.outright, NO_TRANSACTIONS),
  refusal(api.EndTxn, refuse.noProducer, NO_TRANSACTIONS),
  refusal(api.AddPartitionsToTxn, refuse.addPartitionsToTxn, NO_TRANSACTIONS),
  refusal(api.TxnOffsetCommit, refuse.eachPartition, NO_TRANSACTIONS),
  refusal(api.WriteTxnMarkers, refuse.writeTxnMarkers),
]);

type MetadataHandler = Handler<api.MetadataRequest, api.MetadataResponseInput>;

/** A topic that would have been created gets the code that Kafka gives when its policy forbids that. */
export async function metadataWithoutCreation(
  handler: MetadataHandler,
  request: api.MetadataRequest,
  services: Services,
  call: Call,
): Promise<api.MetadataResponseInput | null> {
  const response = await handler.handle({ ...request, allowAutoTopicCreation: false }, services, call);
  if (!request.allowAutoTopicCreation || !services.settings.autoCreateTopics) return response;
  for (const topic of response?.topics ?? []) {
    if (topic.errorCode === ErrorCode.UNKNOWN_TOPIC_OR_PARTITION) topic.errorCode = REFUSED.errorCode;
  }
  return response;
}
