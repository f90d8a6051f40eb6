import test from 'ava';
import { errorName } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { ends, PROTOCOLS } from '../../gateway/transactions/support.ts';
import { createTopic, until } from '../../support/records.ts';
import { coordinatorPlace, startApart } from './support.ts';

const codeOf = (reply) => errorName(reply.markers[0].topics[0].partitions[0].errorCode);

for (const protocol of PROTOCOLS) {
  for (const detour of ['none', 'partition', 'coordinator', 'coordinator, afterwards']) {
    test(`a delayed marker does not end the next transaction (${protocol}, moves: ${detour})`, async (t) => {
      const { producer, wire, hold, move, completed, settledValues } = await startApart(t, protocol);
      await producer.send('a');
      const marker = hold('WriteTxnMarkers');
      await producer.end(true);
      const delayed = await marker.caught;
      if (detour === 'partition') await move(['t', 0], 2);
      if (detour === 'coordinator') await move(coordinatorPlace(), 2);
      marker.fail();
      await completed();
      if (detour === 'partition') await move(['t', 0], 1);
      if (detour === 'coordinator, afterwards') await move(coordinatorPlace(), 2);
      await producer.send('b');
      const before = await ends(wire);
      const refusal = detour === 'coordinator' ? 'TRANSACTION_COORDINATOR_FENCED' : 'FENCED_LEADER_EPOCH';
      t.is(codeOf(await delayed.send()), protocol === 'older' ? refusal : 'INVALID_PRODUCER_EPOCH');
      t.deepEqual(await ends(wire), before);
      await producer.end(false);
      t.deepEqual(await settledValues(), ['a']);
    });
  }
}

test('no marker leaves before the decision is durable, and the completion waits for the marker', async (t) => {
  const { producer, gateways, count, stateOf, settledValues } = await startApart(t, 'KIP-890');
  await producer.send('a');
  gateways[0].link.isCut = gateways[1].link.isCut = true;
  const ending = gateways[0].wire.call(api.EndTxn, 5, { ...producer.sender, committed: true });
  const other = await gateways[0].connect();
  for (let turn = 0; turn < 20; turn++) await other.call(api.ApiVersions, 0, {});
  t.is(count('WriteTxnMarkers'), 0);
  gateways[0].link.isCut = false;
  await ending;
  await until(() => count('WriteTxnMarkers') > 0);
  t.is(await stateOf(), 'PrepareCommit');
  gateways[1].link.isCut = false;
  t.deepEqual(await settledValues(), ['a']);
});

test('a marker for a gateway that does not answer goes to the one that takes over', async (t) => {
  const { producer, gateways, hold, settledValues } = await startApart(t, 'older');
  await producer.send('a');
  const marker = hold('WriteTxnMarkers');
  await producer.end(true);
  await marker.caught;
  await gateways[1].fence();
  t.deepEqual(await settledValues(), ['a']);
});

test('a coordinator that takes over finishes a prepared transaction', async (t) => {
  const { producer, gateways, hold, settledValues } = await startApart(t, 'KIP-890');
  await producer.send('a');
  const marker = hold('WriteTxnMarkers');
  await producer.end(true);
  await marker.caught;
  await gateways[0].fence();
  t.deepEqual(await settledValues(), ['a']);
});

test('a coordinator that gains an ongoing transaction times it out', async (t) => {
  const { producer, wire, move, settledValues } = await startApart(t, 'KIP-890');
  const init = { ...producer.sender, transactionTimeoutMs: 1500 };
  producer.producerEpoch = (await wire.call(api.InitProducerId, 5, init)).producerEpoch;
  await producer.send('a');
  await move(coordinatorPlace(), 2);
  t.deepEqual(await settledValues(), []);
});

test("a former coordinator's job does not complete the next transaction when the shard comes back", async (t) => {
  const { producer, hold, move, completed, settledValues } = await startApart(t, 'KIP-890');
  await producer.send('a');
  const first = hold('WriteTxnMarkers', true);
  await producer.end(true);
  await first.caught;
  await move(coordinatorPlace(), 2);
  await completed();
  await producer.send('b');
  const second = hold('WriteTxnMarkers');
  await producer.end(true);
  await second.caught;
  await move(coordinatorPlace(), 0);
  second.fail();
  first.release();
  t.deepEqual(await settledValues(), ['a', 'b']);
});

test('a transaction ends although its topic was deleted, or made again with fewer partitions', async (t) => {
  const { producer, gateways, move, completed, stateOf } = await startApart(t, 'KIP-890');
  await move(['t', 1], 1);
  await producer.send('a', [1]);
  await gateways[2].wire.call(api.DeleteTopics, 5, { topicNames: ['t'], timeoutMs: 30_000 });
  await createTopic(gateways[2].wire, 't', 1);
  await producer.end(true);
  await completed();
  t.is(await stateOf(), 'CompleteCommit');
});

test("an operator's marker cannot shut the coordinator out with a high epoch", async (t) => {
  const { producer, gateways, settledValues } = await startApart(t, 'older');
  await producer.send('a');
  const topics = [{ name: 't', partitionIndexes: [0] }];
  const markers = [{ ...producer.sender, transactionResult: false, coordinatorEpoch: 2 ** 30, topics }];
  t.is(codeOf(await gateways[2].wire.call(api.WriteTxnMarkers, 1, { markers })), 'NOT_LEADER_OR_FOLLOWER');
  t.is(codeOf(await gateways[1].wire.call(api.WriteTxnMarkers, 1, { markers })), 'NONE');
  await producer.send('b');
  await producer.end(true);
  t.deepEqual(await settledValues(), ['b']);
});
