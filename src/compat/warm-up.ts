// A new Kafka makes and loads its coordinators on first use, and kafkajs does not wait for that everywhere.
import type { Connection } from '../client/connection.ts';
import { ErrorCode } from '../protocol/errors.ts';
import { DescribeTransactions, FindCoordinator, OffsetFetch } from '../protocol/generated/messages.ts';
import { eventually } from './eventually.ts';

/** Consecutive characters hash to every partition of the internal topics. Asking about them makes no group. */
const KEYS = Array.from({ length: 50 }, (_, index) => `compat-${String.fromCharCode(65 + index)}`);

async function errorCodes(connection: Connection): Promise<number[]> {
  const found = await Promise.all(
    [0, 1].map((keyType) => connection.call(FindCoordinator, 3, { key: KEYS[0], keyType })),
  );
  const { groups } = await connection.call(OffsetFetch, 8, {
    groups: KEYS.map((groupId) => ({ groupId, topics: [] })),
  });
  const { transactionStates } = await connection.call(DescribeTransactions, 0, { transactionalIds: KEYS });
  return [...found, ...groups, ...transactionStates].map(({ errorCode }) => errorCode);
}

/** Never fails: a broker that lacks these requests, or stays unready, is for the cases to report. */
export async function warmUp(connection: Connection, isAlone: boolean, signal: AbortSignal): Promise<void> {
  const unready: number[] = [ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, ErrorCode.COORDINATOR_NOT_AVAILABLE];
  if (isAlone) unready.push(ErrorCode.NOT_COORDINATOR);
  const isReady = async (): Promise<boolean> =>
    !(await errorCodes(connection).catch(() => [])).some((code) => unready.includes(code));
  await eventually('the coordinators', isReady, signal).catch(() => {});
}
