import { setImmediate as nextTurn } from 'node:timers/promises';
import { STATES } from '../../../coordinator/transactions/transaction.ts';
import { ErrorCode, KafkaError, refusal } from '../../../protocol/errors.ts';
import { ListTransactions, type ListTransactionsRequest } from '../../../protocol/generated/messages.ts';
import type { ListTransactionsResponseTransactionStates } from '../../../protocol/generated/messages.ts';
import { defineHandler, TURN_MS, type Call, type Services } from '../../handler.ts';

const MAX_PATTERN_LENGTH = 4096;
/** A match takes at worst the id's length times the pattern's compiled size, and cannot be interrupted. */
const MAX_MATCH_STEPS = 5_000_000;

export const listTransactions = defineHandler(ListTransactions, [0, 2], async (request, services, call) => {
  const unknownStateFilters = [...new Set(request.stateFilters)].filter((name) => !STATES.some((is) => is === name));
  try {
    return { unknownStateFilters, transactionStates: await list(request, services, call) };
  } catch (error) {
    return { errorCode: refusal(error).code };
  }
});

async function list(
  { stateFilters, producerIdFilters, durationFilter, transactionalIdPattern }: ListTransactionsRequest,
  { transactions, clock }: Services,
  { signal }: Call,
): Promise<ListTransactionsResponseTransactionStates[]> {
  const matches = transactionalIdPattern ? await compile(transactionalIdPattern) : (): boolean => true;
  const states = new Set(stateFilters);
  const producerIds = new Set(producerIdFilters);
  const listed = [];
  let turnEndMs = clock.now() + TURN_MS;
  for (const [transactionalId, { state, producerId, startedAtMs }] of await transactions.list()) {
    if (clock.now() > turnEndMs) turnEndMs = await nextTurn().then(() => clock.now() + TURN_MS);
    if (signal.aborted) break;
    if ((states.size > 0 && !states.has(state)) || (producerIds.size > 0 && !producerIds.has(producerId))) continue;
    if (durationFilter >= 0 && clock.now() - startedAtMs <= durationFilter) continue;
    if (matches(transactionalId)) listed.push({ transactionalId, producerId, transactionState: state });
  }
  return listed;
}

async function compile(source: string): Promise<(id: string) => boolean> {
  const { RE2JS } = await import('re2js');
  const invalid = new KafkaError(ErrorCode.INVALID_REGULAR_EXPRESSION);
  if (source.length > MAX_PATTERN_LENGTH) throw invalid;
  try {
    const pattern = RE2JS.compile(source);
    return (id) => {
      if (id.length * pattern.programSize() > MAX_MATCH_STEPS) throw invalid;
      return pattern.testExact(id);
    };
  } catch {
    throw invalid;
  }
}
