import { detached, FETCH_BYTES, fetchPieces, requirePiece, type Piece, type Want } from './fetch-pieces.ts';
import type { Range } from './ranges.ts';
import type { TopicClient } from './topic-client.ts';

/**
 * Each Fetch also asks for the start of the next partitions. Small ones then do not cost a round trip each, and the
 * broker reads their neighbouring extents from the archive in one request.
 */
const AHEAD_PARTITIONS = 63;
const AHEAD_BYTES = 256 * 1024;

/** Reads ranges one after another, so that the same records always come in the same order. */
export class RangeReader {
  readonly #client: TopicClient;
  readonly #ranges: Range[];
  /** First pieces of later ranges. One with no whole batch is kept too, so that it is not asked for again. */
  readonly #ahead = new Map<Range, Piece[]>();

  constructor(client: TopicClient, ranges: Range[]) {
    this.#client = client;
    this.#ranges = ranges.filter(({ start, end }) => start < end);
  }

  /** The next piece is on its way while the caller works on one, and no more than that. */
  async *pieces(): AsyncGenerator<Piece> {
    let index = 0;
    const after = ({ next, range }: Piece): Promise<Piece> | undefined =>
      next < range.end ? this.#piece(index, next) : this.#piece(++index);
    for (let coming = this.#piece(index); coming;) {
      const piece = await coming;
      // The caller may find the end in this piece, and lower it.
      const mayBeLast = piece.next > (piece.range.likelyEnd ?? Infinity);
      coming = mayBeLast ? undefined : after(piece);
      // Its failure is met on the next turn, or does not matter because the caller has stopped.
      coming?.catch(() => undefined);
      yield piece;
      if (mayBeLast) coming = after(piece);
    }
  }

  #piece(index: number, offset?: number): Promise<Piece> | undefined {
    const range = this.#ranges[index];
    if (!range) return undefined;
    this.#ahead.delete(this.#ranges[index - 1]!);
    const held = this.#ahead.get(range)?.shift();
    if (held && held.next > held.offset) return Promise.resolve(held);
    const later = this.#ranges.slice(index + 1, index + 1 + AHEAD_PARTITIONS);
    return this.#client.retry(() => this.#fetch(range, offset ?? range.start, later));
  }

  async #fetch(range: Range, offset: number, later: Range[]): Promise<Piece> {
    const client = this.#client;
    const leader = client.leaderOf(range.partition);
    const want = { range, offset, maxBytes: FETCH_BYTES };
    const others = later.flatMap((each) => (client.leaderOf(each.partition) === leader ? this.#more(each) : []));
    const pieces = await fetchPieces(client, [want, ...others]);
    for (const piece of pieces) {
      if (piece.range === range || !piece.fetched.records?.length) continue;
      this.#ahead.set(piece.range, [...(this.#ahead.get(piece.range) ?? []), detached(piece)]);
    }
    return requirePiece(pieces, want);
  }

  /** A later range is asked for until it is whole or half of its room is full. */
  #more(range: Range): Want[] {
    const held = this.#ahead.get(range) ?? [];
    const offset = held.at(-1)?.next ?? range.start;
    const heldBytes = held.reduce((sum, { fetched }) => sum + fetched.records!.length, 0);
    const isOver = offset < 0 || offset >= range.end || offset > (range.likelyEnd ?? Infinity);
    return isOver || heldBytes >= AHEAD_BYTES / 2 ? [] : [{ range, offset, maxBytes: AHEAD_BYTES - heldBytes }];
  }
}
