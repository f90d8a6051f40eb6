import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../src/client/connection.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { FindCoordinator } from '../../../src/protocol/generated/messages.ts';
import { checkCode } from './checks.ts';

export const KeyType = { group: 0, transaction: 1 } as const;

const STARTING: readonly number[] = [
  ErrorCode.COORDINATOR_NOT_AVAILABLE,
  ErrorCode.COORDINATOR_LOAD_IN_PROGRESS,
  ErrorCode.NOT_COORDINATOR,
];
const START = { pauseMs: 100, attempts: 600 };

/** Repeats a first request for as long as Kafka is creating and loading its internal topic. */
export async function onceStarted<Reply extends { errorCode: number }>(call: () => Promise<Reply>): Promise<Reply> {
  for (let attempt = 1; ; attempt++) {
    const reply = await call();
    if (!STARTING.includes(reply.errorCode) || attempt === START.attempts) return reply;
    await sleep(START.pauseMs);
  }
}

/** The one node is every coordinator, but Kafka starts one only when it is asked for. */
export async function connectToCoordinator(address: string, keyType: number, key: string): Promise<Connection> {
  const connection = await Connection.open(address, 'bench');
  const { errorCode } = await onceStarted(() => connection.call(FindCoordinator, 3, { key, keyType }));
  checkCode(errorCode, 'FindCoordinator');
  return connection;
}
