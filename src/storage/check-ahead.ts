// Lets a second thread inflate and check batches while they wait a turn of the event loop. The loop never waits for
// that thread: whatever it has not passed by then, the loop checks itself. So the thread may be slow, or fail.
import { availableParallelism } from 'node:os';
import type { Logger } from 'pino';
import { Attribute, batchAttributes, Compression } from '../protocol/batch.ts';
import { copyInto } from '../system/memory.ts';
import { spawnService, type Closeable } from '../system/worker.ts';
import { recordLimits } from './check-batch.ts';
import { BOARD_BATCH_BYTES, CheckBoard, MAX_OFFERS } from './check-board.ts';
import type { TopicSettings } from './topic-config.ts';

/** A smaller batch is checked in less time than it takes to hand over. */
const MIN_BATCH_BYTES = 2048;
const MAX_BATCH_BYTES = BOARD_BATCH_BYTES / 4;
/** A thread takes some 10 MiB, which a few batches do not repay. */
export const BATCHES_BEFORE_THREAD = 256;

export interface CheckThread extends Closeable {
  run(): Promise<void>;
}

export type StartCheckThread = (board: CheckBoard) => CheckThread;

export function spawnCheckThread({ memory }: CheckBoard): CheckThread {
  return spawnService(new URL('./check-worker.ts', import.meta.url), memory);
}

export class Offer {
  /** A copy of what was offered, which holds until `release`. */
  readonly records: Buffer;
  readonly slot: number;
  /** Counts on from lap to lap of the board's memory. */
  readonly position: number;
  isReleased = false;
  readonly #board: CheckBoard;
  readonly #settings: TopicSettings;

  constructor(
    board: CheckBoard,
    slot: number,
    position: number,
    given: Buffer,
    settings: TopicSettings,
    nowMs: number,
  ) {
    const start = position % BOARD_BATCH_BYTES;
    this.#board = board;
    this.#settings = settings;
    this.slot = slot;
    this.position = position;
    this.records = board.batches.subarray(start, start + given.length);
    copyInto(board.batches, start, given);
    board.offer(slot, start, start + given.length, recordLimits(settings, nowMs));
  }

  /** The batch's highest time, if its records have passed under these settings. The thread takes it up no more. */
  withdraw(settings: TopicSettings): number | undefined {
    const highest = this.#board.withdraw(this.slot);
    return settings === this.#settings ? highest : undefined;
  }

  release(): void {
    this.#board.withdraw(this.slot);
    this.isReleased = true;
  }
}

export class CheckAhead {
  readonly #logger: Logger;
  readonly #startThread: StartCheckThread;
  /** Those whose memory is in use, oldest first. */
  readonly #offers: Offer[] = [];
  #running: { board: CheckBoard; thread: CheckThread } | undefined;
  #isOff: boolean;
  #seen = 0;

  constructor(logger: Logger, startThread?: StartCheckThread) {
    this.#logger = logger;
    this.#startThread = startThread ?? spawnCheckThread;
    this.#isOff = !startThread && availableParallelism() < 2;
  }

  /** Takes a partition's part of a Produce request, still unchecked, if that is worth it and there is room. */
  offer(records: Buffer, settings: TopicSettings, nowMs: number): Offer | undefined {
    if (this.#isOff || records.length < MIN_BATCH_BYTES || records.length > MAX_BATCH_BYTES) return undefined;
    const codec = batchAttributes(records) & Attribute.compression;
    // To change the codec, the event loop needs the inflated records itself.
    if (codec === Compression.none || (settings.compression ?? codec) !== codec) return undefined;
    if (!this.#running && ++this.#seen <= BATCHES_BEFORE_THREAD) return undefined;
    const { board } = (this.#running ??= this.#start());
    const offers = this.#offers;
    while (offers[0]?.isReleased && !board.isTaken(offers[0].slot)) offers.shift();
    const position = this.#place(records.length);
    if (position === undefined) return undefined;
    const slot = ((offers.at(-1)?.slot ?? -1) + 1) % MAX_OFFERS;
    const offer = new Offer(board, slot, position, records, settings, nowMs);
    // The event loop would get to a lone batch before the thread woke.
    if (offers.push(offer) > 1) board.wake();
    return offer;
  }

  async stop(): Promise<void> {
    this.#isOff = true;
    this.#running?.board.close();
    await this.#running?.thread.close();
  }

  #place(sizeBytes: number): number | undefined {
    const last = this.#offers.at(-1);
    if (!last) return 0;
    const end = last.position + last.records.length;
    const leftInLap = BOARD_BATCH_BYTES - (end % BOARD_BATCH_BYTES);
    const position = sizeBytes <= leftInLap ? end : end + leftInLap;
    const fits = position + sizeBytes <= this.#offers[0]!.position + BOARD_BATCH_BYTES;
    return fits && this.#offers.length < MAX_OFFERS ? position : undefined;
  }

  #start(): { board: CheckBoard; thread: CheckThread } {
    const board = new CheckBoard();
    const thread = this.#startThread(board);
    thread.run().catch((err: unknown) => {
      this.#isOff = true;
      this.#logger.warn({ err }, 'The thread that helps to check compressed batches failed. They now take longer');
    });
    return { board, thread };
  }
}
