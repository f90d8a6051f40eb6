import { ErrorCode, KafkaError, refusal } from '../../../protocol/errors.ts';
import {
  FindCoordinator,
  type FindCoordinatorResponseCoordinatorsInput,
} from '../../../protocol/generated/messages.ts';
import { defineHandler, type Services } from '../../handler.ts';

const GROUP_KEY = 0;
const TRANSACTION_KEY = 1;
const SHARE_KEY = 2;

/** Differs from Kafka in that the first request already succeeds, and in not serving share groups. */
export const findCoordinator = defineHandler(FindCoordinator, [0, 6], async (request, services, { version }) => {
  const coordinator = await locate(request.keyType, services).catch((error: unknown) => {
    const { code, message } = refusal(error);
    return { errorCode: code, errorMessage: message, nodeId: -1, host: '', port: -1 };
  });
  if (version < 4) return { errorMessage: 'NONE', ...coordinator };
  return { coordinators: request.coordinatorKeys.map((key) => ({ key, ...coordinator })) };
});

async function locate(
  keyType: number,
  { groups, transactions, node }: Services,
): Promise<FindCoordinatorResponseCoordinatorsInput> {
  if (keyType !== GROUP_KEY && keyType !== TRANSACTION_KEY) {
    const feature = keyType === SHARE_KEY ? 'share groups' : `coordinators of type ${keyType}`;
    throw new KafkaError(ErrorCode.INVALID_REQUEST, `This broker does not support ${feature}.`);
  }
  await (keyType === GROUP_KEY ? groups : transactions).prepare();
  return { nodeId: node.id, host: node.host, port: node.port };
}
