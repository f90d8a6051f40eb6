import test from 'ava';
import { listTransactions } from '../../../src/gateway/handlers/transactions/list-transactions.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { FakeClock } from '../../support/fake-clock.ts';

test('a listing that a stop cuts short is refused, and does not pass for the whole list', async (t) => {
  const request = { stateFilters: [], producerIdFilters: [], durationFilter: -1, transactionalIdPattern: null };
  const transactions = { list: async () => [['open', { state: 'Ongoing', producerId: 1, startedAtMs: 0 }]] };
  const connection = new AbortController();
  const listing = listTransactions.handle(request, { transactions, clock: new FakeClock() }, connection);
  connection.abort();
  t.deepEqual(await listing, { errorCode: ErrorCode.COORDINATOR_NOT_AVAILABLE });
});
