import { splitBatches } from '../../../src/protocol/batch.ts';
import { readResponse } from '../../../src/protocol/frames.ts';
import { Fetch } from '../../../src/protocol/generated/messages.ts';
import { NO_BYTES, type Reader } from '../../../src/protocol/reader.ts';
import { checkCode, checkFetchedBatch } from './checks.ts';
import { encodeFrame, Wire } from './wire.ts';

const FETCH_VERSION = 12;
/** Just under the usual 1 MiB, so that a reply for four partitions fits a buffer that `FrameBuffer` reuses. */
const PARTITION_MAX_BYTES = 1_000_000;
const POLL = { maxWaitMs: 500, minBytes: 1, maxBytes: 50 * 1024 * 1024 };

export interface Reading {
  topic: string;
  /** Where to start, by partition. The consumer advances it. */
  offsets: Map<number, number>;
  /** The batch that the topic is made of. */
  sent: Buffer;
  onBatch(baseOffset: number, records: number, sizeBytes: number, atMs: number): void;
  onFetched?(latencyMs: number): void;
}

/** Starts fetching at once, one request at a time as clients do, and checks that no offset is missed or repeated. */
export class Consumer {
  readonly #wire: Wire;
  readonly #reading: Reading;
  #sentAtMs = 0;
  #goal: { ends: readonly number[]; resolve(): void } | undefined;

  constructor(address: string, reading: Reading) {
    this.#reading = reading;
    this.#wire = new Wire(address, (reader) => this.#onReply(reader));
    this.#fetch();
  }

  /** Resolves, and stops fetching, once each of its partitions is read up to its place in `ends`. */
  async reach(ends: readonly number[]): Promise<void> {
    if (this.#isAt(ends)) return;
    await Promise.race([new Promise<void>((resolve) => (this.#goal = { ends, resolve })), this.#wire.failed]);
  }

  close(): void {
    this.#wire.close();
  }

  #isAt(ends: readonly number[]): boolean {
    return [...this.#reading.offsets].every(([partition, offset]) => offset === ends[partition]);
  }

  #fetch(): void {
    const partitions = [...this.#reading.offsets].map(([partition, fetchOffset]) => ({
      partition,
      fetchOffset,
      partitionMaxBytes: PARTITION_MAX_BYTES,
    }));
    this.#sentAtMs = performance.now();
    this.#wire.send(
      encodeFrame(Fetch, FETCH_VERSION, { ...POLL, topics: [{ topic: this.#reading.topic, partitions }] }),
    );
  }

  #onReply(reader: Reader): void {
    const nowMs = performance.now();
    const { offsets, sent, onBatch, onFetched } = this.#reading;
    const reply = readResponse(reader, Fetch, FETCH_VERSION);
    checkCode(reply.errorCode, 'Fetch');
    for (const { partitionIndex, errorCode, records } of reply.responses.flatMap((topic) => topic.partitions)) {
      checkCode(errorCode, 'Fetch', partitionIndex);
      for (const batch of splitBatches(records ?? NO_BYTES)) {
        const offset = offsets.get(partitionIndex)!;
        const next = checkFetchedBatch(batch, sent, partitionIndex, offset);
        offsets.set(partitionIndex, next);
        onBatch(offset, next - offset, batch.length, nowMs);
      }
    }
    onFetched?.(nowMs - this.#sentAtMs);
    if (this.#goal && this.#isAt(this.#goal.ends)) this.#goal.resolve();
    else this.#fetch();
  }
}
