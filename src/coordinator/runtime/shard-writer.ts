import { Attribute } from '../../protocol/batch.ts';
import { BatchBuilder } from '../../protocol/build-batch.ts';
import { deferred } from '../../system/signal.ts';
import type { Producer, RecordFormat } from './machine.ts';

/** Leaves room below 8 MiB for the batch's header. */
const MAX_RECORDS_BYTES = 8 * 1024 * 1024 - 1024;
/** The most that a record's lengths, deltas and attributes take. */
const RECORD_OVERHEAD_BYTES = 32;

type Append = (batch: Buffer, onPlaced: () => void) => Promise<void>;

/** Adds all the records or none, and returns the batch's new size if it took them. */
function fill<Record>(
  batch: BatchBuilder,
  sizeBytes: number,
  records: readonly Record[],
  format: RecordFormat<Record>,
  timestamp: number,
): number | undefined {
  const takeBack = batch.mark();
  for (const record of records) {
    const encoded = format.encodeBriefly?.(record) ?? format.encode(record);
    sizeBytes += RECORD_OVERHEAD_BYTES + encoded.key.length + (encoded.value?.length ?? 0);
    if (sizeBytes > MAX_RECORDS_BYTES) return void takeBack();
    batch.add(encoded, timestamp);
  }
  return sizeBytes;
}

/** Gathers a step's records into a batch, and knows when all that was written so far is durable. */
export class ShardWriter {
  readonly #append: Append;
  readonly #onFailure: (error: unknown) => void;
  #batch = new BatchBuilder();
  #sizeBytes = 0;
  #settled = Promise.resolve(true);
  #placed = Promise.resolve(true);
  #unplacedCount = 0;

  constructor(append: Append, onFailure: (error: unknown) => void) {
    this.#append = append;
    this.#onFailure = onFailure;
  }

  /** Resolves once no batch flushed so far is in flight, to whether all of them are durable. */
  get settled(): Promise<boolean> {
    return this.#settled;
  }

  /** Resolves once every batch flushed so far has its place in the journal, or to false if one gets none. */
  get placed(): Promise<boolean> {
    return this.#placed;
  }

  get isPlaced(): boolean {
    return this.#unplacedCount === 0;
  }

  /** Adds all the records or, if no batch can hold them, none. Stops encoding as soon as that is plain. */
  add<Record>(
    records: readonly Record[],
    format: RecordFormat<Record>,
    timestamp: number,
    producer?: Producer,
  ): boolean {
    if (records.length === 0) return true;
    if (!producer) {
      const sizeBytes = fill(this.#batch, this.#sizeBytes, records, format, timestamp);
      this.#sizeBytes = sizeBytes ?? this.#sizeBytes;
      if (sizeBytes !== undefined) return true;
      if (this.#batch.count === 0) return false;
    }
    const own = new BatchBuilder();
    const sizeBytes = fill(own, 0, records, format, timestamp);
    if (sizeBytes === undefined) return false;
    if (producer) {
      const { producerId, producerEpoch } = producer;
      this.write(own.finish({ producerId, producerEpoch, attributes: Attribute.transactional }));
    } else {
      this.flush();
      this.#batch = own;
      this.#sizeBytes = sizeBytes;
    }
    return true;
  }

  flush(): void {
    if (this.#batch.count === 0) return;
    this.#sizeBytes = 0;
    this.write(this.#batch.finish());
  }

  /** Writes a whole batch, after the records added so far. */
  write(batch: Buffer): void {
    this.flush();
    this.#settled = this.#write(batch, this.#settled);
  }

  /** Makes `settled` report failure from now on. */
  spoil(): void {
    this.#settled = this.#settled.then(() => false);
  }

  async #write(batch: Buffer, earlier: Promise<boolean>): Promise<boolean> {
    const placed = deferred<boolean>();
    this.#placed = placed.promise;
    this.#unplacedCount++;
    try {
      await this.#append(batch, () => {
        this.#unplacedCount--;
        placed.resolve(true);
      });
      return await earlier;
    } catch (error) {
      this.#onFailure(error);
      placed.resolve(false);
      await earlier;
      return false;
    }
  }
}
