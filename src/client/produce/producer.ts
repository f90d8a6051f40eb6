import type { Compression } from '../../protocol/batch.ts';
import { BatchBuilder } from '../../protocol/build-batch.ts';
import type { TopicClient } from '../topic-client.ts';
import { partitionOfKey } from './partitioner.ts';
import type { Content } from './record-copy.ts';
import { Sender, type Round } from './sender.ts';
import type { Target } from './target.ts';

const ROUND_BYTES = 4 * 1024 * 1024;
/** Records wait a tick for company. They wait more ticks while they pour in, so that batches grow. */
const TICK_MS = 10;
const MAX_TICKS = 50;
const POURING_BYTES = 32 * 1024;
/** A record's lengths, time and offset take no more than this, and a header's lengths no more than half. */
const FRAMING_BYTES = 32;
/** Records without a key stay with one partition for this long, so that their batches are large. */
const STICKY_BYTES = 64 * 1024;
const NO_TIME = -1;

interface Filling {
  builder: BatchBuilder;
  tags: number[];
}

function sizeOf({ key, value, headers }: Content): number {
  let sizeBytes = FRAMING_BYTES + (key?.length ?? 0) + (value?.length ?? 0);
  if (headers)
    for (const header of headers) sizeBytes += FRAMING_BYTES / 2 + header.key.length + (header.value?.length ?? 0);
  return sizeBytes;
}

/**
 * Gathers records into rounds of one batch a partition, and sends a round only when all before it are written. So a
 * failure leaves a known point before which everything is written, and another after which nothing is.
 */
export class Producer {
  readonly target: Target;
  readonly sender: Sender;
  /** Sealed and not yet written. The first is on its way, or has failed. */
  readonly rounds: Round[] = [];
  readonly #failure = new AbortController();
  readonly #filling = new Map<number, Filling>();
  #fillingBytes = 0;
  #sending: Promise<void> | undefined;
  #linger: NodeJS.Timeout | undefined;
  #keylessBytes: number;
  #nowMs = Date.now();

  constructor(client: TopicClient, target: Target, compression: Compression) {
    this.target = target;
    this.sender = new Sender(client, compression);
    // Many short runs should not all fill the first partition.
    this.#keylessBytes = Math.floor(Math.random() * target.partitionCount) * STICKY_BYTES;
  }

  /** Aborts when a round cannot be written, also while the caller waits for input. */
  get failed(): AbortSignal {
    return this.#failure.signal;
  }

  partitionFor(content: Content): number {
    const { partitionCount } = this.target;
    if (content.key) return partitionOfKey(content.key, partitionCount);
    const partition = Math.floor(this.#keylessBytes / STICKY_BYTES) % partitionCount;
    this.#keylessBytes += sizeOf(content);
    return partition;
  }

  /** Copies the record. Tags rise from call to call. Returns false when `drain` must be awaited before the next. */
  add(partition: number, content: Content, timeMs: number, tag: number): boolean {
    const sizeBytes = sizeOf(content);
    // One that the broker is likely to refuse goes alone, so that all before it are written and none after it.
    const goesAlone = sizeBytes > this.target.batchBytes || this.#breaksRules(content, timeMs);
    let filling = this.#filling.get(partition);
    if (goesAlone || (filling && filling.builder.sizeBytes + sizeBytes > this.target.batchBytes)) {
      this.#seal();
      filling = undefined;
    }
    if (!filling) this.#filling.set(partition, (filling = { builder: new BatchBuilder(), tags: [] }));
    filling.builder.add(content, timeMs);
    filling.tags.push(tag);
    this.#fillingBytes += sizeBytes;
    if (goesAlone || this.#fillingBytes >= ROUND_BYTES) this.#seal();
    return this.rounds.length < 2;
  }

  /** For when the next record may be long in coming. */
  sendSoon(): void {
    if (this.#linger || this.#filling.size === 0) return;
    let [ticks, seenBytes] = [0, 0];
    this.#linger = setInterval(() => {
      const isPouring = this.#fillingBytes - seenBytes >= POURING_BYTES;
      seenBytes = this.#fillingBytes;
      if (!this.#sending && (!isPouring || ++ticks >= MAX_TICKS)) this.#seal();
    }, TICK_MS);
  }

  /** Resolves when there is room for more records. */
  async drain(): Promise<void> {
    while (this.rounds.length >= 2 && this.#sending) await this.#sending;
    this.failed.throwIfAborted();
  }

  /** Resolves when every record is written. */
  async finish(): Promise<void> {
    this.#seal();
    while (this.#sending) await this.#sending;
    this.failed.throwIfAborted();
  }

  #breaksRules({ key }: Content, timeMs: number): boolean {
    const { needsKeys, maxBehindMs, maxAheadMs } = this.target;
    if (needsKeys && !key) return true;
    if (timeMs > this.#nowMs + maxAheadMs || this.#fillingBytes === 0) this.#nowMs = Date.now();
    return timeMs !== NO_TIME && (timeMs > this.#nowMs + maxAheadMs || timeMs < this.#nowMs - maxBehindMs);
  }

  #seal(): void {
    clearInterval(this.#linger);
    this.#linger = undefined;
    if (this.#filling.size === 0) return;
    const round: Round = new Map();
    for (const [partition, { builder, tags }] of this.#filling)
      round.set(partition, [{ bytes: builder.finish(), tags }]);
    this.#filling.clear();
    this.#fillingBytes = 0;
    this.rounds.push(round);
    this.#sendNext();
  }

  #sendNext(): void {
    if (this.#sending || this.failed.aborted || this.rounds.length === 0) return;
    this.#sending = this.sender.send(this.rounds[0]!).then(
      () => {
        this.rounds.shift();
        this.#sending = undefined;
        this.#sendNext();
      },
      (error) => {
        this.#sending = undefined;
        this.#failure.abort(error);
      },
    );
  }
}
