import { compileExpression } from '../../../coordinator/expression.ts';
import { STATES } from '../../../coordinator/transactions/transaction.ts';
import { ErrorCode, KafkaError, refusal } from '../../../protocol/errors.ts';
import { ListTransactions, type ListTransactionsRequest } from '../../../protocol/generated/messages.ts';
import type { ListTransactionsResponseTransactionStates } from '../../../protocol/generated/messages.ts';
import { defineHandler, type Call, type Services } from '../../handler.ts';
import { giveWay, TURN_MS } from '../../turn.ts';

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
  const matches = transactionalIdPattern ? compile(transactionalIdPattern) : (): boolean => true;
  const states = new Set(stateFilters);
  const producerIds = new Set(producerIdFilters);
  const listed = [];
  let turnEndMs = clock.now() + TURN_MS;
  for (const [transactionalId, { state, producerId, startedAtMs }] of await transactions.list()) {
    if (clock.now() > turnEndMs) turnEndMs = await giveWay(clock);
    // A broker that is stopping still sends the reply.
    if (signal.aborted) throw new KafkaError(ErrorCode.COORDINATOR_NOT_AVAILABLE);
    if ((states.size > 0 && !states.has(state)) || (producerIds.size > 0 && !producerIds.has(producerId))) continue;
    if (durationFilter >= 0 && clock.now() - startedAtMs <= durationFilter) continue;
    if (matches(transactionalId)) listed.push({ transactionalId, producerId, transactionState: state });
  }
  return listed;
}

function compile(source: string): (id: string) => boolean {
  const expression = compileExpression(source, 'The pattern');
  return (id) => {
    if (id.length * expression.instructions > MAX_MATCH_STEPS)
      throw new KafkaError(ErrorCode.INVALID_REGULAR_EXPRESSION);
    return expression.matches(id);
  };
}
