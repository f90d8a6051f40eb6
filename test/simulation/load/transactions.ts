import * as api from '../../../src/protocol/generated/messages.ts';
import { settle, type Topic, type Transaction } from '../model/history.ts';
import type { Clients, Target } from './client.ts';
import { nextOffset } from './offsets.ts';
import { TRANSACTION_TIMEOUT_MS, type Producer } from './producers.ts';

/** What a transaction that has timed out is told. */
const FENCED = /^(PRODUCER_FENCED|INVALID_PRODUCER_EPOCH|INVALID_TXN_STATE|TRANSACTION_ABORTABLE)$/;

/** Runs transactions, by the protocol of KIP-890 or the one before. After any failure it starts afresh. */
export class Transactor {
  readonly #clients: Clients;
  readonly #producer: Producer;
  readonly #isOlder: boolean;
  #startedMs = 0;

  constructor(clients: Clients, producer: Producer, transactionalId: string) {
    this.#clients = clients;
    this.#isOlder = clients.world.dice.chance(0.5);
    this.#producer = Object.assign(producer, { transactionalId, version: this.#isOlder ? 11 : 12 });
  }

  run(): Promise<void> {
    let isReady = false;
    return this.#clients.repeat(500, async () => {
      isReady = (isReady || (await this.#producer.init())) && (await this.#transact());
    });
  }

  async #transact(): Promise<boolean> {
    const { world } = this.#clients;
    const { dice } = world;
    const transaction: Transaction = { id: world.next() };
    this.#startedMs = world.clock.now();
    for (let left = 1 + dice.below(3); left > 0; left--) {
      const target = this.#clients.target();
      if (!target) return false;
      const writing = dice.chance(0.25) ? this.#sendOffset(target[0], transaction) : this.#send(target, transaction);
      if (!(await writing)) return false;
      await world.clock.sleep(dice.chance(0.7) ? 0 : dice.delay(1000));
    }
    return dice.chance(0.9) && this.#end(transaction, dice.chance(0.75));
  }

  async #send(target: Target, transaction: Transaction): Promise<boolean> {
    const [topic, { index }] = target;
    const { transactionalId, producerId, producerEpoch } = this.#producer.sender;
    const request = {
      v3AndBelowTransactionalId: transactionalId,
      v3AndBelowProducerId: producerId,
      v3AndBelowProducerEpoch: producerEpoch,
      v3AndBelowTopics: [{ name: topic.name, partitions: [index] }],
    };
    const errorOf = (reply) => reply.resultsByTopicV3AndBelow[0].resultsByPartition[0].partitionErrorCode;
    if (this.#isOlder && !(await this.#ask(api.AddPartitionsToTxn, 3, request, errorOf, topic))) return false;
    return this.#succeeded('Produce', await this.#producer.send(target, transaction), topic);
  }

  async #sendOffset(topic: Topic, transaction: Transaction): Promise<boolean> {
    const request = { ...this.#producer.sender, groupId: `group of ${this.#producer.transactionalId}` };
    if (this.#isOlder && !(await this.#ask(api.AddOffsetsToTxn, 4, request, (reply) => reply.errorCode))) return false;
    const { write, topics } = nextOffset(this.#clients, topic, request.groupId, transaction);
    const errorOf = (reply) => reply.topics[0].partitions[0].errorCode;
    const isSent = await this.#ask(api.TxnOffsetCommit, this.#isOlder ? 4 : 5, { ...request, topics }, errorOf, topic);
    if (isSent) write.knownAt ??= this.#clients.world.next();
    return isSent;
  }

  async #end(transaction: Transaction, committed: boolean): Promise<boolean> {
    const { world } = this.#clients;
    if (committed) transaction.commit = { askedAt: world.next() };
    const request = { ...this.#producer.sender, committed };
    const isEnded = await this.#ask(
      api.EndTxn,
      this.#isOlder ? 4 : 5,
      request,
      ({ errorCode, producerId, producerEpoch }) => {
        if (producerId >= 0) Object.assign(this.#producer, { producerId, producerEpoch });
        return errorCode;
      },
    );
    if (!isEnded) return false;
    settle(transaction, committed, world.next());
    world.count(committed ? 'transactions committed' : 'transactions aborted');
    return true;
  }

  async #ask(called, version: number, request: object, errorOf: (reply) => number, topic?: Topic): Promise<boolean> {
    const error = await this.#clients.insist(async (gateway) => {
      const reply = await gateway.call(called, version, request);
      return reply ? errorOf(reply) : undefined;
    });
    return this.#succeeded(called.name, error, topic);
  }

  #succeeded(what: string, error: string | undefined, topic?: Topic): boolean {
    const mayBeTimedOut = this.#clients.world.clock.now() - this.#startedMs >= TRANSACTION_TIMEOUT_MS;
    return this.#clients.succeeded(what, error, topic, mayBeTimedOut ? FENCED : undefined);
  }
}
