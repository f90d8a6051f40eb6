import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../src/client/connection.ts';
import { BatchField, updateBatchCrc } from '../../../src/protocol/batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { EndTxn, InitProducerId, Produce } from '../../../src/protocol/generated/messages.ts';
import { writeInt64 } from '../../../src/protocol/int64.ts';
import { checkCode } from './checks.ts';
import { connectToCoordinator, KeyType, onceStarted } from './coordinator.ts';
import { TOPIC } from './topic.ts';

/** The Java client's pause for a transaction that follows another too closely. */
export const CONCURRENT_BACKOFF_MS = 20;
/** The versions of KIP-890: a write adds its partition to the transaction, and a commit raises the epoch. */
const Version = { init: 5, produce: 12, end: 5 };

/** One transactional producer. As in the Java client, its coordinator has a connection of its own. */
export class Transactor {
  readonly #transactionalId: string;
  readonly #leader: Connection;
  readonly #coordinator: Connection;
  #identity = { producerId: -1, producerEpoch: -1 };

  static async open(address: string, transactionalId: string): Promise<Transactor> {
    const coordinator = await connectToCoordinator(address, KeyType.transaction, transactionalId);
    const transactor = new Transactor(transactionalId, await Connection.open(address, 'bench'), coordinator);
    const request = { transactionalId, transactionTimeoutMs: 60_000 };
    transactor.#adopt(
      await onceStarted(() => coordinator.call(InitProducerId, Version.init, request)),
      'InitProducerId',
    );
    return transactor;
  }

  private constructor(transactionalId: string, leader: Connection, coordinator: Connection) {
    this.#transactionalId = transactionalId;
    this.#leader = leader;
    this.#coordinator = coordinator;
  }

  /** Gives a copy of `template` to each partition. Sequences start from zero in each transaction. */
  async write(template: Buffer, baseSequence: number, partitions: readonly number[]): Promise<void> {
    const records = Buffer.from(template);
    writeInt64(records, this.#identity.producerId, BatchField.producerId);
    records.writeInt16BE(this.#identity.producerEpoch, BatchField.producerEpoch);
    records.writeInt32BE(baseSequence, BatchField.baseSequence);
    updateBatchCrc(records);
    for (let left = partitions; ; await sleep(CONCURRENT_BACKOFF_MS)) {
      const topicData = [{ name: TOPIC, partitionData: left.map((index) => ({ index, records })) }];
      const request = { transactionalId: this.#transactionalId, acks: -1, timeoutMs: 30_000, topicData };
      const { responses } = await this.#leader.call(Produce, Version.produce, request);
      const refused = responses.flatMap((topic) => topic.partitionResponses).filter(({ errorCode }) => errorCode !== 0);
      if (refused.length === 0) return;
      for (const { index, errorCode } of refused) {
        if (errorCode !== ErrorCode.CONCURRENT_TRANSACTIONS) checkCode(errorCode, 'Produce', index);
      }
      left = refused.map(({ index }) => index);
    }
  }

  async commit(): Promise<void> {
    const request = { transactionalId: this.#transactionalId, ...this.#identity, committed: true };
    for (; ; await sleep(CONCURRENT_BACKOFF_MS)) {
      const reply = await this.#coordinator.call(EndTxn, Version.end, request);
      if (reply.errorCode !== ErrorCode.CONCURRENT_TRANSACTIONS) return this.#adopt(reply, 'EndTxn');
    }
  }

  close(): void {
    this.#leader.close();
    this.#coordinator.close();
  }

  #adopt(reply: { errorCode: number; producerId: number; producerEpoch: number }, api: string): void {
    checkCode(reply.errorCode, api);
    this.#identity = { producerId: reply.producerId, producerEpoch: reply.producerEpoch };
  }
}
