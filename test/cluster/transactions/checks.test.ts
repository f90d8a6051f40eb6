import test from 'ava';
import * as api from '../../../src/protocol/generated/messages.ts';
import { committedOffset, ends, PROTOCOLS } from '../../gateway/transactions/support.ts';
import { until } from '../../support/records.ts';
import { coordinatorPlace, GROUP_PLACE, startApart } from './support.ts';

for (const protocol of PROTOCOLS) {
  test(`records and offsets on other gateways commit and abort together, with one check each (${protocol})`, async (t) => {
    const { producer, wire, count, settledValues, completed } = await startApart(t, protocol);
    for (const [offset, commits] of [true, false].entries()) {
      const replies = [await producer.send(`a${offset}`), await producer.send(`b${offset}`)];
      replies.push(await producer.sendOffset(offset), await producer.sendOffset(offset));
      t.is(await committedOffset(wire), 'UNSTABLE_OFFSET_COMMIT');
      t.deepEqual([...replies, await producer.end(commits)], Array(5).fill('NONE'));
      await completed();
    }
    t.deepEqual([await settledValues(), await committedOffset(wire)], [['a0', 'b0'], 0]);
    t.deepEqual([count('AddPartitionsToTxn'), count('WriteTxnMarkers')], [4, 4]);
  });

  test(`a transaction within one gateway involves no other (${protocol})`, async (t) => {
    const { producer, move, tap, settledValues } = await startApart(t, protocol);
    await move(['t', 0], 0);
    await move(GROUP_PLACE, 0);
    await producer.send('a');
    await producer.sendOffset(1);
    await producer.end(true);
    t.deepEqual([await settledValues(), tap.seen], [['a'], []]);
  });

  for (const write of ['send', 'sendOffset'] as const) {
    const refusal = protocol === 'older' ? 'TRANSACTION_ABORTABLE' : 'INVALID_PRODUCER_EPOCH';

    test(`${write} fails if a marker comes between its check and its append (${protocol})`, async (t) => {
      const { producer, wire, hold, completed, settledValues } = await startApart(t, protocol);
      const reply = hold('AddPartitionsToTxn', true);
      const late = write === 'send' ? producer.copy().send('late') : producer.copy().sendOffset(9);
      await reply.caught;
      await producer.end(false);
      await completed();
      // The next transaction has the same partitions, so a second check would pass.
      if (protocol === 'older') await Promise.all([producer.add([0]), producer.addOffsets()]);
      reply.release();
      t.is(await late, refusal);
      await producer.send('next');
      await producer.end(true);
      await completed();
      t.deepEqual([await settledValues(), await committedOffset(wire)], [['next'], -1]);
    });
  }

  test(`a check is worth nothing once the partition has been away (${protocol})`, async (t) => {
    const { producer, wire, hold, move, completed } = await startApart(t, protocol);
    const reply = hold('AddPartitionsToTxn', true);
    const late = producer.copy().send('late');
    await reply.caught;
    await move(['t', 0], 2);
    await producer.end(false);
    await completed();
    await move(['t', 0], 1);
    reply.release();
    t.not(await late, 'NONE');
    t.deepEqual(await ends(wire), [1, 1]);
  });

  test(`a transaction goes on while its partition and its coordinator move (${protocol})`, async (t) => {
    const { producer, move, settledValues } = await startApart(t, protocol);
    const replies = [await producer.send('a')];
    await move(['t', 0], 0);
    replies.push(await producer.send('b'));
    await move(coordinatorPlace(), 2);
    replies.push(await producer.send('c'), await producer.end(true));
    t.deepEqual([replies, await settledValues()], [Array(4).fill('NONE'), ['a', 'b', 'c']]);
  });
}

test('in the older protocol a write outside a transaction is refused by a remote coordinator too', async (t) => {
  const { producer, wire, completed } = await startApart(t, 'older');
  const refusals = async () => [await producer.produce('a'), await producer.commitOffset(1)];
  t.deepEqual(await refusals(), Array(2).fill('TRANSACTION_ABORTABLE'));
  await producer.send('b');
  await producer.sendOffset(1);
  await producer.end(true);
  await completed();
  t.deepEqual([await refusals(), await ends(wire)], [Array(2).fill('TRANSACTION_ABORTABLE'), [2, 2]]);
});

test("the next transaction's first write waits for the marker of the one before, and is not failed by it", async (t) => {
  const { producer, hold, count, settledValues } = await startApart(t, 'KIP-890');
  await producer.send('a');
  const marker = hold('WriteTxnMarkers');
  await producer.end(false);
  const next = producer.send('b');
  await until(() => count('AddPartitionsToTxn') > 1);
  marker.release();
  t.deepEqual([await next, await producer.end(true), await settledValues()], ['NONE', 'NONE', ['b']]);
});

test('a replaced coordinator lets no offset in behind a marker that waits for room in the journal', async (t) => {
  const cluster = await startApart(t, 'older', { partitions: 12, ports: { journalCapacityBytes: 64 * 4096 } });
  const { producer, gateways, catalog, wire, hold, completed } = cluster;
  const [replaced, successor, group] = gateways;
  await producer.sendOffset(1);
  // A move forgets that the producer was checked there.
  await cluster.move(GROUP_PLACE, 1).then(() => cluster.move(GROUP_PLACE, 2));
  await committedOffset(wire);
  const letArrive = async () => {
    for (let turn = 0; turn < 20; turn++) await group.wire.call(api.ApiVersions, 0, {});
  };

  replaced.link.isCut = group.link.isCut = true;
  const large = { committedOffset: 0n, committedMetadata: 'x'.repeat(4000) };
  const partitions = Array.from({ length: 12 }, (_, partitionIndex) => ({ partitionIndex, ...large }));
  const filler = { groupId: 'g', generationIdOrMemberEpoch: -1, topics: [{ name: 't', partitions }] };
  const fill = async () => (await group.connect()).call(api.OffsetCommit, 8, filler);
  const filling = Array.from({ length: 7 }, fill);
  const [owner, target] = [(await replaced.row()).epoch, (await successor.row()).epoch];
  await catalog.aimSlots((await catalog.clusterView()).slots.map(({ id }) => ({ id, owner, target })));
  await replaced.fence();
  const marker = hold('WriteTxnMarkers');
  await until(async () => (await producer.copy(successor.wire).end(false)) === 'NONE');
  await marker.caught.then(marker.release).then(letArrive);

  const check = hold('AddPartitionsToTxn', true);
  const late = producer.copy(await group.connect()).commitOffset(9);
  await check.caught.then(check.release).then(letArrive);
  replaced.link.isCut = group.link.isCut = false;
  await Promise.all([completed(), ...filling]);
  t.not(await late, 'NONE');
  t.is(await committedOffset(wire), 0);
});

test("a check that has passed does not let in another transactional id with that producer's id", async (t) => {
  const { producer, move, settledValues } = await startApart(t, 'older');
  await move(coordinatorPlace('y'), 0);
  await producer.send('a');
  await producer.sendOffset(1);
  const other = Object.assign(producer.copy(), { transactionalId: 'y' });
  t.deepEqual([await other.produce('b'), await other.commitOffset(2)], Array(2).fill('INVALID_PRODUCER_ID_MAPPING'));
  t.deepEqual([await producer.send('c'), await producer.end(true)], ['NONE', 'NONE']);
  t.deepEqual(await settledValues(), ['a', 'c']);
});
