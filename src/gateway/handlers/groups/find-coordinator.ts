import { partitionFor } from '../../../protocol/partition-for.ts';
import { notAvailable } from '../../../coordinator/runtime/shard.ts';
import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import {
  FindCoordinator,
  type FindCoordinatorResponseCoordinatorsInput as Coordinator,
} from '../../../protocol/generated/messages.ts';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../../../storage/internal-topics.ts';
import { isShared, type Node } from '../../../storage/placement.ts';
import { nodeFor } from '../../addresses.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { explained } from './refused.ts';

const GROUP_KEY = 0;
export const TRANSACTION_KEY = 1;
const SHARE_KEY = 2;

/** Differs from Kafka in that the first request already succeeds, and in not serving share groups. */
export const findCoordinator = defineHandler(FindCoordinator, [0, 6], async (request, services, call) => {
  const { version } = call;
  const locate = await locator(request.keyType, services, call).catch((error: unknown) => () => missing(error));
  if (version < 4) return { errorMessage: 'NONE', ...locate(request.key) };
  return { coordinators: request.coordinatorKeys.map((key) => ({ key, ...locate(key) })) };
});

function missing(error: unknown): Coordinator {
  return { ...explained(error), nodeId: -1, host: '', port: -1 };
}

/** A key's coordinator is the leader of its partition of the internal topic. */
async function locator(
  keyType: number,
  { groups, transactions, topics, log: { placement } }: Services,
  { session }: Call,
): Promise<(key: string) => Coordinator> {
  if (keyType !== GROUP_KEY && keyType !== TRANSACTION_KEY) {
    const feature = keyType === SHARE_KEY ? 'share groups' : `coordinators of type ${keyType}`;
    throw new KafkaError(ErrorCode.INVALID_REQUEST, `This broker does not support ${feature}.`);
  }
  await (keyType === GROUP_KEY ? groups : transactions).prepare();
  const none = missing(notAvailable());
  const found = (node: Node | undefined): Coordinator =>
    node ? { nodeId: node.id, host: node.host, port: node.port } : none;
  if (!isShared(placement)) return () => found(nodeFor(placement.self, session));
  // The client may have been turned away by a gateway that knows more than this one.
  await placement.settle();
  const topic = (await topics.byName((keyType === GROUP_KEY ? OFFSETS_TOPIC : TRANSACTIONS_TOPIC).name))!;
  return (key) => {
    const { nodeId } = placement.leaderOf(topic, partitionFor(key, topic.partitionCount));
    return found(
      nodeFor(
        placement.nodes.find(({ id }) => id === nodeId),
        session,
      ),
    );
  };
}
