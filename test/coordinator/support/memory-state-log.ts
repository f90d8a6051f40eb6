import { ErrorCode, KafkaError } from '../../../src/protocol/errors.ts';
import type { StateLog } from '../../../src/storage/state-log.ts';

interface HeldWrite {
  store(): void;
  fail(): void;
}

export class MemoryStateLog implements StateLog {
  readonly partitionCount: number;
  /** Every durable batch, in order. */
  readonly stored: { partition: number; batch: Buffer }[] = [];
  /** The partition of each read so far. */
  readonly reads: number[] = [];
  /** Writes that the test has yet to settle. */
  readonly held: HeldWrite[] = [];
  writes: 'store' | 'hold' | 'fail' = 'store';
  /** Makes a read fail after this many batches. */
  readableBatches = Infinity;

  isShared = false;
  /** The epochs that are not 0, with undefined for a partition that is led elsewhere. */
  readonly #epochs = new Map<number, number | undefined>();
  readonly #listeners: (() => void)[] = [];

  constructor(partitionCount = 50) {
    this.partitionCount = partitionCount;
  }

  ledEpoch(partition: number): number | undefined {
    return this.#epochs.has(partition) ? this.#epochs.get(partition) : 0;
  }

  move(partition: number, epoch: number | undefined): void {
    this.#epochs.set(partition, epoch);
    for (const listener of this.#listeners) listener();
  }

  async exists(): Promise<boolean> {
    return true;
  }

  async settle(): Promise<void> {}

  onMoved(listener: () => void): void {
    this.#listeners.push(listener);
  }

  async ensure(): Promise<void> {
    if (this.writes === 'fail') throw new Error('the catalog is away');
  }

  async *batches(partition: number): AsyncIterable<Buffer> {
    this.reads.push(partition);
    const own = this.stored.filter((entry) => entry.partition === partition);
    for (const [index, { batch }] of own.entries()) {
      if (index >= this.readableBatches) throw new Error('the disk is away');
      yield batch;
    }
  }

  append(partition: number, batch: Buffer, onPlaced?: () => void): Promise<void> {
    return new Promise((resolve, reject) => {
      const write = {
        store: () => {
          this.stored.push({ partition, batch });
          onPlaced?.();
          resolve();
        },
        fail: () => reject(new KafkaError(ErrorCode.KAFKA_STORAGE_ERROR)),
      };
      if (this.writes === 'hold') this.held.push(write);
      else write[this.writes]();
    });
  }

  /** Stores what is held, and stops holding. */
  release(): void {
    this.writes = 'store';
    for (const write of this.held.splice(0)) write.store();
  }
}
