import { setImmediate } from 'node:timers/promises';
import { pino } from 'pino';
import type { Sender } from '../../../src/coordinator/transactions/request.ts';
import {
  NO_PARTITIONS,
  transactionRecordFormat,
  type Transaction,
} from '../../../src/coordinator/transactions/transaction.ts';
import { Transactions } from '../../../src/coordinator/transactions/transactions.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { errorName } from '../../../src/protocol/errors.ts';
import { TRANSACTIONS_TOPIC } from '../../../src/storage/internal-topics.ts';
import { deferred } from '../../../src/system/signal.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { MemoryStateLog } from '../support/memory-state-log.ts';
import { MemoryTopics } from '../support/memory-topics.ts';

export const TIMEOUT_MS = 60_000;

/** A producer id and an epoch. The first id that is drawn is 1. */
type Who = [number, number];

const sender = ([producerId, producerEpoch]: Who): Sender => ({ transactionalId: 'x', producerId, producerEpoch });
const shown = (outcome) =>
  typeof outcome === 'number' ? errorName(outcome) : [outcome.producerId, outcome.producerEpoch];

/** A coordinator on a fake clock and a log in memory, and the requests of one transactional id. */
export class Rig {
  readonly clock = new FakeClock();
  readonly log = new MemoryStateLog(1);
  /** The state, producer id and epoch of each transaction whose markers were written. */
  readonly marked: string[] = [];
  /** Markers wait for this, and fail if it does. */
  gate: ReturnType<typeof deferred<void>> | undefined;
  #lastId = 0;
  transactions = this.#open();

  async restart(): Promise<void> {
    await this.transactions.stop();
    this.transactions = this.#open();
    await this.advance();
  }

  async advance(ms = 0): Promise<void> {
    await setImmediate();
    this.clock.advance(ms);
    await setImmediate();
  }

  /** Restarts with producer 1 at this epoch. */
  async startAt(producerEpoch: number): Promise<void> {
    const unset = { previousProducerId: -1, nextProducerId: -1, lastEpoch: -1, startedAtMs: -1, bumpsEpoch: false };
    const value: Transaction = {
      ...{ producerId: ++this.#lastId, producerEpoch, state: 'Empty', partitions: NO_PARTITIONS },
      ...{ timeoutMs: TIMEOUT_MS, updatedAtMs: this.clock.now(), ...unset },
    };
    await this.log.append(0, buildBatch([{ ...transactionRecordFormat.encode({ id: 'x', value }), timestamp: 0 }]));
    await this.restart();
  }

  async init(who: Who = [-1, -1], transactionTimeoutMs = TIMEOUT_MS) {
    return shown(await this.transactions.init({ ...sender(who), transactionTimeoutMs }));
  }

  async add(who: Who, partitions = [0]) {
    return shown(await this.transactions.enlist(sender(who), [{ name: 't', partitions }]));
  }

  async end(who: Who, commits: boolean, bumpsEpoch = true) {
    return shown(await this.transactions.end({ ...sender(who), commits, bumpsEpoch }));
  }

  verify(who: Who) {
    return this.transactions.verify({ ...sender(who), topic: 't', partition: 0 }, false);
  }

  async state() {
    await this.advance();
    return (await this.transactions.describe('x'))?.state;
  }

  #open(): Transactions {
    const topics = new MemoryTopics();
    topics.create(TRANSACTIONS_TOPIC.name);
    const transactions = new Transactions({
      ...{ stateLog: this.log, topics, clock: this.clock, logger: pino({ level: 'silent' }) },
      producerIds: { next: async () => ++this.#lastId },
      writeMarkers: async ({ state, producerId, producerEpoch }) => {
        await this.gate?.promise;
        this.marked.push(`${state} ${producerId} ${producerEpoch}`);
      },
    });
    void transactions.start();
    return transactions;
  }
}
