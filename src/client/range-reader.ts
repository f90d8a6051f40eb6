import { batchEndOffset, splitBatches } from '../protocol/batch.ts';
import { Fetch, type FetchResponseResponsesPartitions as Fetched } from '../protocol/generated/messages.ts';
import { READ_COMMITTED } from '../protocol/isolation.ts';
import { NO_BYTES } from '../protocol/reader.ts';
import { VarveError } from '../system/errors.ts';
import type { Range } from './ranges.ts';
import { checkCode, type TopicClient } from './topic-client.ts';

const FETCH_BYTES = 2 * 1024 * 1024;
/** Each Fetch also asks for the start of the next partitions, so that small ones do not cost a round trip each. */
const AHEAD_PARTITIONS = 63;
const AHEAD_BYTES = 256 * 1024;
const MAX_WAIT_MS = 500;

export interface Piece {
  range: Range;
  fetched: Fetched;
  /** The offset after its last whole batch. */
  next: number;
}

function pieceOf(range: Range, fetched: Fetched): Piece {
  let next = -1;
  for (const batch of splitBatches(fetched.records ?? NO_BYTES)) next = batchEndOffset(batch);
  return { range, fetched, next };
}

/** Reads ranges one after another, so that the same records always come in the same order. */
export class RangeReader {
  readonly #client: TopicClient;
  readonly #ranges: Range[];
  /** First pieces of later ranges. One with no whole batch is kept too, so that it is not asked for again. */
  readonly #ahead = new Map<Range, Piece>();

  constructor(client: TopicClient, ranges: Range[]) {
    this.#client = client;
    this.#ranges = ranges.filter(({ start, end }) => start < end);
  }

  /** The next piece is on its way while the caller works on one, and no more than that. */
  async *pieces(): AsyncGenerator<Piece> {
    let index = 0;
    for (let coming = this.#piece(index); coming;) {
      const piece = await coming;
      coming = piece.next < piece.range.end ? this.#piece(index, piece.next) : this.#piece(++index);
      // Its failure is met on the next turn, or does not matter because the caller has stopped.
      coming?.catch(() => undefined);
      yield piece;
    }
  }

  #piece(index: number, offset?: number): Promise<Piece> | undefined {
    const range = this.#ranges[index];
    if (!range) return undefined;
    const held = this.#ahead.get(range);
    this.#ahead.delete(range);
    if (held && held.next > range.start) return Promise.resolve(held);
    const later = this.#ranges.slice(index + 1, index + 1 + AHEAD_PARTITIONS);
    return this.#client.retry(() => this.#fetch(range, offset ?? range.start, later));
  }

  async #fetch(range: Range, offset: number, later: Range[]): Promise<Piece> {
    const client = this.#client;
    const leader = client.leaderOf(range.partition);
    const others = later.filter((each) => !this.#ahead.has(each) && client.leaderOf(each.partition) === leader);
    const partitions = [
      { partition: range.partition, fetchOffset: offset, partitionMaxBytes: FETCH_BYTES },
      ...others.map(({ partition, start }) => ({ partition, fetchOffset: start, partitionMaxBytes: AHEAD_BYTES })),
    ];
    const { errorCode, responses } = await client.call(leader, Fetch, 11, {
      maxWaitMs: MAX_WAIT_MS,
      minBytes: 1,
      isolationLevel: READ_COMMITTED,
      topics: [{ topic: client.topic, partitions }],
    });
    const replies = new Map(responses.flatMap((each) => each.partitions).map((each) => [each.partitionIndex, each]));
    for (const other of others) {
      const fetched = replies.get(other.partition);
      if (!fetched?.records?.length || fetched.errorCode !== 0) continue;
      // A view would keep the whole reply in memory.
      this.#ahead.set(other, pieceOf(other, { ...fetched, records: Buffer.from(fetched.records) }));
    }
    const where = `partition ${range.partition} at offset ${offset}`;
    const fetched = replies.get(range.partition);
    checkCode(errorCode || (fetched?.errorCode ?? 0), where);
    const piece = fetched && pieceOf(range, fetched);
    if (piece && piece.next > offset) return piece;
    throw new VarveError('unavailable', `The broker sent no records for ${where}. Its log may give the cause.`);
  }
}
