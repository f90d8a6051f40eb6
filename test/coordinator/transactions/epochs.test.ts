import test from 'ava';
import { MAX_TIMEOUT_MS } from '../../../src/coordinator/transactions/init.ts';
import { LAST_EPOCH } from '../../../src/coordinator/transactions/transaction.ts';
import { Rig, TIMEOUT_MS } from './support.ts';

test('a producer may raise its own epoch and retry that, until another takes its place', async (t) => {
  const rig = new Rig();
  t.deepEqual(
    [await rig.init(), await rig.init([1, 0]), await rig.init([1, 0])],
    [
      [1, 0],
      [1, 1],
      [1, 1],
    ],
  );
  t.deepEqual(
    [await rig.init(), await rig.init([1, 1]), await rig.init([9, 2])],
    [[1, 2], 'PRODUCER_FENCED', 'PRODUCER_FENCED'],
  );
});

test('a timeout must be positive and at most a quarter of an hour', async (t) => {
  const rig = new Rig();
  for (const timeoutMs of [0, MAX_TIMEOUT_MS + 1])
    t.is(await rig.init(undefined, timeoutMs), 'INVALID_TRANSACTION_TIMEOUT');
  t.deepEqual(await rig.init(undefined, MAX_TIMEOUT_MS), [1, 0]);
});

test('in the older protocol an end keeps the epoch, and can be repeated but not reversed', async (t) => {
  const rig = new Rig();
  await rig.init();
  t.is(await rig.end([1, 0], false, false), 'INVALID_TXN_STATE');
  await rig.add([1, 0]);
  t.deepEqual(
    [await rig.end([1, 0], true, false), await rig.end([1, 0], true, false)],
    [
      [1, 0],
      [1, 0],
    ],
  );
  t.deepEqual(
    [await rig.end([1, 0], false, false), await rig.end([2, 0], true, false)],
    ['INVALID_TXN_STATE', 'INVALID_PRODUCER_ID_MAPPING'],
  );
  t.deepEqual(rig.marked, ['PrepareCommit 1 0']);
});

test('with KIP-890 an end raises the epoch, and its retry is known also after a restart', async (t) => {
  const rig = new Rig();
  await rig.init();
  await rig.add([1, 0]);
  t.deepEqual(await rig.end([1, 0], true), [1, 1]);
  await rig.restart();
  t.deepEqual([await rig.end([1, 0], true), await rig.end([1, 0], false)], [[1, 1], 'INVALID_TXN_STATE']);
  t.deepEqual([await rig.end([1, 1], true), await rig.end([1, 1], false)], ['INVALID_TXN_STATE', [1, 2]]);
  t.is(await rig.end([1, 0], true), 'PRODUCER_FENCED');
});

test('when the epochs run out, InitProducerId gives a new id, also to its retry', async (t) => {
  const rig = new Rig();
  await rig.startAt(LAST_EPOCH);
  t.deepEqual(
    [await rig.init([1, LAST_EPOCH]), await rig.init([1, LAST_EPOCH])],
    [
      [2, 0],
      [2, 0],
    ],
  );
  t.is(await rig.add([1, LAST_EPOCH]), 'INVALID_PRODUCER_ID_MAPPING');
});

test('when the epochs run out, EndTxn marks with the old id and gives a new one, also to its retry', async (t) => {
  const rig = new Rig();
  await rig.startAt(LAST_EPOCH);
  await rig.add([1, LAST_EPOCH]);
  t.deepEqual(await rig.end([1, LAST_EPOCH], true), [2, 0]);
  await rig.restart();
  t.deepEqual([await rig.end([1, LAST_EPOCH], true), await rig.add([2, 0])], [[2, 0], 'NONE']);
  t.deepEqual(rig.marked, ['PrepareCommit 1 32767']);
});

for (const how of ['init', 'abort']) {
  test(`a producer whose last epoch timed out gets a new id by ${how}`, async (t) => {
    const rig = new Rig();
    await rig.startAt(LAST_EPOCH);
    await rig.add([1, LAST_EPOCH]);
    await rig.advance(TIMEOUT_MS);
    t.is(await rig.add([1, LAST_EPOCH + 1]), 'PRODUCER_FENCED');
    t.deepEqual(await (how === 'init' ? rig.init([1, LAST_EPOCH]) : rig.end([1, LAST_EPOCH], false)), [2, 0]);
  });
}
