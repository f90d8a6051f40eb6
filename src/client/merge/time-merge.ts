import { FETCH_BYTES, fetchPieces, requirePiece, type Piece } from '../fetch-pieces.ts';
import type { RangeCursor, RecordSink } from '../range-cursor.ts';
import type { TopicClient } from '../topic-client.ts';
import { EarliestHeap } from './earliest-heap.ts';
import { Lane } from './lane.ts';

/** For the records of all partitions together. */
const MEMORY_BYTES = 128 * 1024 * 1024;
/** Varve answers no more than this from sealed segments, and a lane that gets nothing is taken for one of large batches. */
const REQUEST_BYTES = 6 * 1024 * 1024;

/**
 * Merges partitions by always taking the earliest of their next records, and of equal times the lowest partition's. A
 * partition keeps its own order, also where its times go backwards. Nothing is handed over while any partition's next
 * record is unknown, so the timing of Fetches plays no part.
 */
export class TimeMerge {
  readonly #client: TopicClient;
  readonly #lanes: Lane[];
  readonly #heap: EarliestHeap;
  readonly #lanesPerFetch: number;
  /** Those that may have room for another piece, longest waiting first. */
  readonly #low: Set<Lane>;
  #ahead: Promise<void> | undefined;
  /** The top lane's record has been handed over, and its next is still to be found. */
  #isSpent = false;

  /** The cursors are in the order of their partitions. */
  constructor(client: TopicClient, cursors: RangeCursor[], memoryBytes = MEMORY_BYTES) {
    const open = cursors.filter(({ isDone }) => !isDone);
    const pieceBytes = Math.min(Math.ceil(memoryBytes / 3 / open.length), FETCH_BYTES);
    this.#client = client;
    this.#lanes = open.map((cursor) => new Lane(cursor, pieceBytes));
    this.#heap = new EarliestHeap(open.length);
    this.#lanesPerFetch = Math.floor(REQUEST_BYTES / pieceBytes);
    this.#low = new Set(this.#lanes);
  }

  async pour(sink: RecordSink): Promise<void> {
    for (let stop = this.#run(sink); stop !== 'done'; stop = this.#run(sink)) {
      if (stop === 'full') {
        this.#fetchAhead();
        await sink.drain();
      } else await (this.#ahead ?? this.#feed(this.#lanes[this.#heap.top]!));
    }
  }

  #run(sink: RecordSink): 'full' | 'dry' | 'done' {
    const heap = this.#heap;
    while (heap.size > 0) {
      const lane = this.#lanes[heap.top]!;
      const { cursor } = lane;
      // A lane that is new, parked or dry has no record yet.
      if (cursor.record && !this.#isSpent && !sink.add(cursor)) {
        this.#isSpent = true;
        return 'full';
      }
      this.#isSpent = false;
      if (cursor.next()) {
        heap.retimeTop(cursor.timeMs);
        continue;
      }
      const state = lane.advance();
      if (state === 'dry') return state;
      if (state === 'done') heap.removeTop();
      else heap.retimeTop(cursor.timeMs);
      if (lane.hasRoom) this.#low.add(lane);
    }
    return 'done';
  }

  /** Fetches for a lane that has run dry, and for others on the way. */
  async #feed(lane: Lane): Promise<void> {
    const { want } = lane;
    await this.#client.retry(async () => {
      const others = this.#takeLow(lane);
      const pieces = await fetchPieces(this.#client, [want, ...others.map((other) => other.want)]);
      offerAll(others, pieces);
      lane.take(requirePiece(pieces, want));
    });
    if (lane.hasRoom) this.#low.add(lane);
  }

  #fetchAhead(): void {
    const lanes = this.#ahead ? [] : this.#takeLow();
    if (lanes.length === 0) return;
    const wants = lanes.map(({ want }) => want);
    this.#ahead = fetchPieces(this.#client, wants)
      .then((pieces) => offerAll(lanes, pieces))
      // A failure that lasts is met when one of these lanes runs dry, which is at the same record on every run.
      .catch(() => undefined)
      .finally(() => (this.#ahead = undefined));
  }

  /** As many lanes as fit in one Fetch, beside `first`, and with its leader. */
  #takeLow(first?: Lane): Lane[] {
    const leaderOf = ({ cursor }: Lane): string | undefined => this.#client.leaderOf(cursor.range.partition);
    const taken: Lane[] = [];
    for (const lane of this.#low) {
      if (taken.length >= this.#lanesPerFetch - (first ? 1 : 0)) break;
      if (leaderOf(lane) !== leaderOf(first ?? taken[0] ?? lane)) continue;
      this.#low.delete(lane);
      if (lane !== first && lane.hasRoom) taken.push(lane);
    }
    return taken;
  }
}

function offerAll(lanes: Lane[], pieces: Piece[]): void {
  const byRange = new Map(pieces.map((piece) => [piece.range, piece]));
  for (const lane of lanes) {
    const piece = byRange.get(lane.cursor.range);
    if (piece) lane.offer(piece);
  }
}
