import { ErrorCode } from '../../../../src/protocol/errors.ts';
import * as api from '../../../../src/protocol/generated/messages.ts';
import type { Step } from '../world.ts';
import { commits, committer } from './offsets.ts';
import { addPartitions, adoptEpoch, claim, initProducer, producerFor, settleTransaction } from './producers.ts';
import { ownClaim, transactionalProducer, UNKNOWN_PRODUCER_ID, writerClaim, type Producer } from './producers.ts';

/** From this version EndTxn raises the epoch, and TxnOffsetCommit adds its group itself (KIP-890). */
const FIRST_OF_NEW_PROTOCOL = 5;
const STATES = ['Ongoing', 'Empty', 'CompleteCommit', 'CompleteAbort', 'Dead', 'Dozing'];

function forgetRetries({ written }: Producer) {
  for (const each of written.values()) each.retries = [];
}

export const transactionSteps: Record<string, Step> = {
  async InitProducerId(world, version) {
    const { random } = world;
    const key = random.pick([...world.transactionalIds, 'idempotent']);
    const known = world.producers.get(key);
    const { producerId, producerEpoch } =
      known && random.flip() ? claim(world, known) : { producerId: -1, producerEpoch: -1 };
    const wrong = [
      { transactionTimeoutMs: 0 },
      { transactionTimeoutMs: 900_001 },
      { transactionalId: '' },
      { producerEpoch: -1 },
    ];
    await initProducer(world, key, version, { producerId, producerEpoch, ...random.mostly({}, ...wrong) });
  },

  AddPartitionsToTxn: async (world, version) =>
    addPartitions(world, version, claim(world, await transactionalProducer(world))),

  async AddOffsetsToTxn(world, version) {
    const who = claim(world, await transactionalProducer(world));
    await world.pair.ask(api.AddOffsetsToTxn, version, { ...who, groupId: world.random.pick(world.groupIds) });
  },

  async TxnOffsetCommit(world, version) {
    const producer = await transactionalProducer(world);
    const member = committer(world);

    if (version < FIRST_OF_NEW_PROTOCOL) {
      const request = { ...ownClaim(producer), groupId: member.groupId };
      if (world.random.percent(85))
        await world.pair.ask(api.AddOffsetsToTxn, world.version(api.AddOffsetsToTxn), request);
    }
    await world.pair.ask(api.TxnOffsetCommit, version, {
      ...writerClaim(world, producer),
      ...member,
      topics: commits(world, version >= 3 && member.isMember),
    });
  },

  async EndTxn(world, version) {
    const producer = await transactionalProducer(world);
    const reply = await world.pair.ask(api.EndTxn, version, {
      ...claim(world, producer),
      committed: world.random.flip(),
    });
    await settleTransaction(world, producer.transactionalId);
    if (reply?.errorCode !== ErrorCode.NONE) return;
    forgetRetries(producer);
    if (version >= FIRST_OF_NEW_PROTOCOL) adoptEpoch(producer, reply);
  },

  /** As an operator aborts a transaction that hangs. */
  async WriteTxnMarkers(world, version) {
    const { random } = world;
    const producer = await (world.isOld ? producerFor(world, 'idempotent') : transactionalProducer(world));
    const topics = world.places().map(({ name, indexes }) => ({ name, partitionIndexes: indexes }));
    // A later epoch would fence the coordinator's own markers, and the transaction could never end.
    const producerEpoch = Math.max(producer.producerEpoch - random.mostly(0, 1), 0);
    const marker = {
      producerId: producer.producerId,
      producerEpoch,
      topics,
      transactionResult: false,
      coordinatorEpoch: random.mostly(0, -1),
    };
    await world.pair.ask(api.WriteTxnMarkers, version, { markers: [marker] });
    forgetRetries(producer);
  },

  async DescribeTransactions({ pair, random, transactionalIds, prefix }, version) {
    const asked = random.several(3, () => random.mostly(random.pick(transactionalIds), `${prefix}absent`, ''));
    await pair.ask(api.DescribeTransactions, version, { transactionalIds: asked });
  },

  async ListTransactions(world, version) {
    const { random, prefix } = world;
    const producerIds = [...Array.from(world.producers.values(), ({ producerId }) => producerId), UNKNOWN_PRODUCER_ID];
    const request = {
      stateFilters: random.flip() ? [] : random.some(STATES, 4),
      producerIdFilters: random.percent(70) ? [] : random.some(producerIds, 3),
      durationFilter: random.mostly(-1, 86_400_000),
      transactionalIdPattern: random.pick([null, '', `${prefix}x0`, `${prefix}.*`, 'x0', '(']),
    };
    await world.pair.ask(api.ListTransactions, version, request, (reply) => {
      reply.transactionStates = reply.transactionStates.filter(({ transactionalId }) => world.owns(transactionalId));
    });
  },
};
