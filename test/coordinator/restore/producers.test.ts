import { join } from 'node:path';
import test from 'ava';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { errorName } from '../../../src/protocol/errors.ts';
import { InitProducerId } from '../../../src/protocol/generated/messages.ts';
import { committedOffset, describe, ends, PROTOCOLS, readCommitted } from '../../gateway/transactions/support.ts';
import { Transactor } from '../../gateway/transactions/support.ts';
import { batchOf, produce, readValues } from '../../support/records.ts';
import { beginSite } from './support.ts';

for (const protocol of PROTOCOLS) {
  test(`${protocol}: a transaction that lost its first part cannot be committed`, async (t) => {
    const { first, takeOver, said } = await beginSite(t);
    const old = await Transactor.start(first.wire, protocol);
    await old.send('kept');
    await old.end(true);
    await first.offload();
    await old.send('lost');

    const { wire } = await takeOver();
    const survivor = old.copy(wire);
    t.is(await survivor.send('torn', [1]), 'INVALID_PRODUCER_ID_MAPPING');
    t.is(await survivor.sendOffset(1), 'INVALID_PRODUCER_ID_MAPPING');
    t.is(await survivor.end(true), 'INVALID_PRODUCER_ID_MAPPING');
    t.is(await survivor.init(), 'PRODUCER_FENCED');
    t.like(await describe(wire), { errorCode: 0, transactionState: 'Empty' });
    t.regex(said.join('\n'), /after an unclean restore; .* start anew: 1/);

    const successor = await Transactor.start(wire, protocol);
    t.true(successor.producerId >= 2 ** 32);
    t.deepEqual([await successor.send('new'), await successor.end(true)], ['NONE', 'NONE']);
    t.deepEqual([await readCommitted(wire), await readCommitted(wire, 1)], [['kept', 'new'], []]);
  });

  test(`${protocol}: a clean restore aborts an open transaction with its offsets, and spares an idle producer`, async (t) => {
    const { first, replace, said } = await beginSite(t);
    const idle = await Transactor.start(first.wire, protocol, 'idle');
    await idle.send('before');
    await idle.sendOffset(1);
    await idle.end(true);
    const open = await Transactor.start(first.wire, protocol);
    await open.send('open', [0, 1]);
    await open.sendOffset(2);

    const { wire } = await replace(first);
    t.deepEqual([await ends(wire), await ends(wire, 1), await committedOffset(wire)], [[4, 4], [2, 2], 1]);
    t.not(await open.copy(wire).end(true), 'NONE');
    const survivor = idle.copy(wire);
    t.deepEqual([await survivor.send('after'), await survivor.end(true)], ['NONE', 'NONE']);
    t.deepEqual(await readCommitted(wire), ['before', 'after']);
    t.regex(said.join('\n'), /after a clean restore; transactions committed: 0, transactions aborted: 1/);
  });
}

test('a producer whose epoch is ahead of the restored one never meets a successor with the same', async (t) => {
  const { first, takeOver } = await beginSite(t);
  await Transactor.start(first.wire);
  await first.offload();
  const old = await Transactor.start(first.wire);
  const { wire } = await takeOver();
  const successor = await Transactor.start(wire);
  t.is(successor.producerEpoch, old.producerEpoch);
  await successor.send('new');
  t.is(await old.copy(wire).end(true), 'INVALID_PRODUCER_ID_MAPPING');
});

test('a producer whose id the archive never saw cannot commit, and may start again', async (t) => {
  const { first, takeOver } = await beginSite(t);
  await first.offload();
  const old = await Transactor.start(first.wire);
  await old.send('lost');
  const survivor = old.copy((await takeOver()).wire);
  t.is(await survivor.send('torn'), 'INVALID_PRODUCER_ID_MAPPING');
  t.is(await survivor.end(true), 'INVALID_PRODUCER_ID_MAPPING');
  t.deepEqual([await survivor.init(), await survivor.send('new'), await survivor.end(true)], ['NONE', 'NONE', 'NONE']);
  t.deepEqual(await readCommitted(survivor.wire), ['new']);
});

test('it happens once, unless a crash has left the mark', async (t) => {
  const { first, takeOver, restart } = await beginSite(t);
  await (await Transactor.start(first.wire)).send('open');
  await first.offload();
  const second = await takeOver();
  const { producerId } = await describe(second.wire);
  const third = await restart(second);
  t.like(await describe(third.wire), { producerId });

  await third.stop();
  const catalog = await openSqliteCatalog(join(third.dataDir, 'catalog.db'));
  await catalog.updateBrokerState({ restore: 'unclean' }).finally(() => catalog.close());
  const { wire } = await restart(third);
  t.true((await describe(wire)).producerId > producerId);
  t.deepEqual(await ends(wire), [2, 2]);
});

test("an idempotent producer's retry is stored once, and a batch after lost ones is refused", async (t) => {
  const { first, takeOver } = await beginSite(t);
  const start = async ({ wire }) => (await wire.call(InitProducerId, 5, { transactionalId: null })).producerId;
  async function send({ wire }, producerId, baseSequence, producerEpoch = 0) {
    const batch = batchOf([`${producerEpoch}.${baseSequence}`], { producerId, producerEpoch, baseSequence });
    const { errorCode, baseOffset } = await produce(wire, 't', 0, batch);
    return errorCode ? errorName(errorCode) : baseOffset;
  }
  const known = await start(first);
  await send(first, known, 0);
  await first.offload();
  await send(first, known, 1);
  const unknown = await start(first);
  await send(first, unknown, 0);

  const second = await takeOver();
  t.is(await send(second, known, 0), 0);
  t.is(await send(second, known, 2), 'OUT_OF_ORDER_SEQUENCE_NUMBER');
  t.is(await send(second, known, 0, 1), 1);
  t.deepEqual([await send(second, unknown, 1), await send(second, unknown, 1)], [2, 2]);
  t.is(await send(second, await start(second), 0), 3);
  t.deepEqual(await readValues(second.wire, 't'), ['0.0', '1.0', '0.1', '0.0']);
});
