import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../src/client/connection.ts';
import { BatchField, computeBatchCrc, updateBatchCrc } from '../../../src/protocol/batch.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { AddPartitionsToTxn, EndTxn, InitProducerId } from '../../../src/protocol/generated/messages.ts';
import { writeInt64 } from '../../../src/protocol/int64.ts';
import { checkCode } from './checks.ts';
import { connectToCoordinator, KeyType, onceStarted } from './coordinator.ts';

/** The versions that go with Produce 7, in which a producer adds its partitions itself and keeps its epoch. */
const Version = { init: 1, add: 1, end: 1 };

/** An idempotent or transactional producer's id, sequences and transactions. */
export class Identity {
  readonly transactionalId: string | null;
  /** With the producer's id, and the sequence 0. */
  readonly batch: Buffer;
  readonly #coordinator: Connection;
  readonly #producer: { producerId: number; producerEpoch: number };
  readonly #sequences = new Map<number, number>();
  readonly #records: number;
  readonly #crc: number;
  /** What each bit of the sequence flips in the CRC, which spares hashing each batch. */
  readonly #flips: Int32Array;

  static async open(address: string, template: Buffer, transactionalId: string | null): Promise<Identity> {
    const coordinator = await (transactionalId === null
      ? Connection.open(address, 'bench')
      : connectToCoordinator(address, KeyType.transaction, transactionalId));
    const request = { transactionalId, transactionTimeoutMs: 60_000 };
    const { errorCode, producerId, producerEpoch } = await onceStarted(() =>
      coordinator.call(InitProducerId, Version.init, request),
    );
    checkCode(errorCode, 'InitProducerId');
    return new Identity(coordinator, { producerId, producerEpoch }, Buffer.from(template), transactionalId);
  }

  private constructor(
    coordinator: Connection,
    producer: { producerId: number; producerEpoch: number },
    batch: Buffer,
    transactionalId: string | null,
  ) {
    this.#coordinator = coordinator;
    this.#producer = producer;
    this.transactionalId = transactionalId;
    this.batch = batch;
    this.#records = batch.readInt32BE(BatchField.recordCount);
    writeInt64(batch, producer.producerId, BatchField.producerId);
    batch.writeInt16BE(producer.producerEpoch, BatchField.producerEpoch);
    const crcWith = (sequence: number) => (
      batch.writeInt32BE(sequence, BatchField.baseSequence),
      computeBatchCrc(batch)
    );
    const crcs = Array.from({ length: 31 }, (_, bit) => crcWith(1 << bit));
    this.#crc = crcWith(0);
    this.#flips = Int32Array.from(crcs, (crc) => crc ^ this.#crc);
    updateBatchCrc(batch);
  }

  /** Makes the copy of `batch` at `at` the partition's next. */
  stamp(frame: Buffer, at: number, partition: number): void {
    const sequence = this.#sequences.get(partition) ?? 0;
    this.#sequences.set(partition, (sequence + this.#records) & 0x7fffffff);
    let crc = this.#crc | 0;
    for (let left = sequence; left !== 0; left &= left - 1) crc ^= this.#flips[31 - Math.clz32(left & -left)]!;
    frame.writeInt32BE(sequence, at + BatchField.baseSequence);
    frame.writeInt32BE(crc, at + BatchField.crc);
  }

  /** It asks again after a millisecond, sooner than clients do, while the last transaction is being ended. */
  async begin(name: string, partitions: number[]): Promise<void> {
    const request = {
      v3AndBelowTransactionalId: this.transactionalId!,
      v3AndBelowProducerId: this.#producer.producerId,
      v3AndBelowProducerEpoch: this.#producer.producerEpoch,
      v3AndBelowTopics: [{ name, partitions }],
    };
    for (; ; await sleep(1)) {
      const [topic] = (await this.#coordinator.call(AddPartitionsToTxn, Version.add, request)).resultsByTopicV3AndBelow;
      const code = topic!.resultsByPartition.find((each) => each.partitionErrorCode !== 0)?.partitionErrorCode ?? 0;
      if (code !== ErrorCode.CONCURRENT_TRANSACTIONS) return checkCode(code, 'AddPartitionsToTxn');
    }
  }

  async commit(): Promise<void> {
    const request = { transactionalId: this.transactionalId!, ...this.#producer, committed: true };
    checkCode((await this.#coordinator.call(EndTxn, Version.end, request)).errorCode, 'EndTxn');
  }

  close(): void {
    this.#coordinator.close();
  }
}
