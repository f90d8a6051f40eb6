import test from 'ava';
import { RETRY_MS } from '../../../src/coordinator/transactions/completions.ts';
import { EXPIRY_INTERVAL_MS, ID_EXPIRY_MS } from '../../../src/coordinator/transactions/machine.ts';
import { COMPLETION_WAIT_MS } from '../../../src/coordinator/transactions/transactions.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { deferred } from '../../../src/system/signal.ts';
import { isPending } from '../support/rig.ts';
import { Rig, TIMEOUT_MS } from './support.ts';

async function ongoing() {
  const rig = new Rig();
  await rig.init();
  await rig.add([1, 0]);
  return rig;
}

test('a transaction times out counting from its first partition, across a restart', async (t) => {
  const rig = await ongoing();
  await rig.advance(TIMEOUT_MS - 1);
  await rig.add([1, 0], [1]);
  await rig.restart();
  t.is(await rig.state(), 'Ongoing');
  await rig.advance(1);
  t.deepEqual(rig.marked, ['PrepareAbort 1 1']);
  await rig.restart();
  t.deepEqual([await rig.end([1, 0], true), await rig.init([1, 0])], ['INVALID_TXN_STATE', [1, 1]]);
});

test("a transaction's timeout does not touch the next one", async (t) => {
  const rig = await ongoing();
  await rig.advance(1);
  await rig.end([1, 0], true, false);
  await rig.add([1, 0]);
  await rig.advance(TIMEOUT_MS - 1);
  t.is(await rig.state(), 'Ongoing');
});

test('the next request waits for the markers, and is refused only if they take long', async (t) => {
  const rig = await ongoing();
  rig.gate = deferred();
  await rig.end([1, 0], true);
  const impatient = rig.add([1, 1]);
  await rig.advance(COMPLETION_WAIT_MS);
  t.is(await impatient, 'CONCURRENT_TRANSACTIONS');
  const next = rig.add([1, 1]);
  t.true(await isPending(next));
  rig.gate.resolve();
  t.is(await next, 'NONE');
});

test('markers that fail are tried again, and after a stop by the next start', async (t) => {
  for (const recover of [(rig: Rig) => rig.advance(RETRY_MS), (rig: Rig) => rig.restart()]) {
    const rig = await ongoing();
    (rig.gate = deferred()).reject(new Error('the catalog is away'));
    await rig.end([1, 0], true);
    t.is(await rig.state(), 'PrepareCommit');
    rig.gate = undefined;
    await recover(rig);
    t.deepEqual(rig.marked, ['PrepareCommit 1 1']);
    await rig.transactions.stop();
    t.is(rig.clock.timerCount, 0);
  }
});

test('no marker is written and no record admitted before the state that calls for it is in the journal', async (t) => {
  const rig = new Rig();
  await rig.init();
  rig.log.writes = 'hold';
  const adding = rig.add([1, 0]);
  await rig.advance();
  t.is(rig.verify([1, 0]), undefined);
  rig.log.release();
  await adding;
  t.is(rig.verify([1, 0]), ErrorCode.NONE);

  rig.log.writes = 'hold';
  const ending = rig.end([1, 0], true);
  await rig.advance();
  rig.log.held.pop()!.fail();
  t.is(await ending, 'COORDINATOR_NOT_AVAILABLE');
  rig.log.release();
  await rig.advance(RETRY_MS);
  t.deepEqual([rig.marked, await rig.state()], [[], 'Ongoing']);
});

test('a shard that fails is loaded again unasked, so that its transactions still time out', async (t) => {
  const rig = await ongoing();
  rig.log.writes = 'fail';
  await rig.advance(TIMEOUT_MS);
  rig.log.writes = 'store';
  await rig.advance(RETRY_MS);
  await rig.advance();
  t.deepEqual(rig.marked, ['PrepareAbort 1 1']);
});

test('an id that has been idle for a week is forgotten for good', async (t) => {
  const rig = new Rig();
  await rig.init();
  await rig.advance(ID_EXPIRY_MS - EXPIRY_INTERVAL_MS);
  t.is(await rig.state(), 'Empty');
  await rig.advance(EXPIRY_INTERVAL_MS);
  await rig.restart();
  t.deepEqual([await rig.add([1, 0]), await rig.init([1, 0])], ['INVALID_PRODUCER_ID_MAPPING', [2, 0]]);
});

test('a transaction that would outgrow its record is refused the partitions, and can still end', async (t) => {
  const rig = await ongoing();
  const topics = Array.from({ length: 20_000 }, (_, index) => ({
    name: String(index).padEnd(249, 't'),
    partitions: [0],
  }));
  t.is(
    await rig.transactions.enlist({ transactionalId: 'x', producerId: 1, producerEpoch: 0 }, topics),
    ErrorCode.INVALID_REQUEST,
  );
  t.deepEqual(await rig.end([1, 0], true), [1, 1]);
});
