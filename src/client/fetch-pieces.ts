import { batchEndOffset, splitBatches } from '../protocol/batch.ts';
import { Fetch, type FetchResponseResponsesPartitions as Fetched } from '../protocol/generated/messages.ts';
import { READ_COMMITTED } from '../protocol/isolation.ts';
import { NO_BYTES } from '../protocol/reader.ts';
import { VarveError } from '../system/errors.ts';
import type { Range } from './ranges.ts';
import { checkCode, type TopicClient } from './topic-client.ts';

export const FETCH_BYTES = 2 * 1024 * 1024;
export const MAX_REPLY_BYTES = 16 * 1024 * 1024;
const MAX_WAIT_MS = 500;

export interface Want {
  range: Range;
  offset: number;
  maxBytes: number;
}

/** One partition's part of a reply. */
export interface Piece extends Want {
  fetched: Fetched;
  /** The offset after its last whole batch, or -1 if it has none. */
  next: number;
}

/** One Fetch of partitions that share a leader. Only the first that has records gets a batch over its `maxBytes`. */
export async function fetchPieces(client: TopicClient, wants: Want[]): Promise<Piece[]> {
  const partitions = wants.map(({ range: { partition }, offset, maxBytes }) => ({
    partition,
    fetchOffset: offset,
    partitionMaxBytes: maxBytes,
  }));
  const { errorCode, responses } = await client.call(client.leaderOf(partitions[0]!.partition), Fetch, 11, {
    maxWaitMs: MAX_WAIT_MS,
    minBytes: 1,
    maxBytes: MAX_REPLY_BYTES,
    isolationLevel: READ_COMMITTED,
    topics: [{ topic: client.topic, partitions }],
  });
  checkCode(errorCode, placeOf(wants[0]!));
  const replies = new Map(responses.flatMap((each) => each.partitions).map((each) => [each.partitionIndex, each]));
  return wants.flatMap((want) => {
    const fetched = replies.get(want.range.partition);
    if (!fetched) return [];
    let next = -1;
    if (fetched.errorCode === 0)
      for (const batch of splitBatches(fetched.records ?? NO_BYTES)) next = batchEndOffset(batch);
    return [{ ...want, fetched, next }];
  });
}

export function placeOf({ range, offset }: Want): string {
  return `partition ${range.partition} at offset ${offset}`;
}

/** The piece that a reader cannot go on without. */
export function requirePiece(pieces: Piece[], want: Want): Piece {
  const piece = pieces.find(({ range }) => range === want.range);
  checkCode(piece?.fetched.errorCode ?? 0, placeOf(want));
  if (piece && piece.next > want.offset) return piece;
  throw new VarveError('unavailable', `The broker sent no records for ${placeOf(want)}. Its log may give the cause.`);
}

/** For a piece that is kept a while: a view would keep the whole reply in memory. */
export function detached(piece: Piece): Piece {
  return { ...piece, fetched: { ...piece.fetched, records: ownCopy([piece.fetched.records ?? NO_BYTES]) } };
}

/** Unlike `Buffer.concat`, it never takes a share of Node's pool, which would keep the rest of that in memory. */
export function ownCopy(parts: Buffer[]): Buffer {
  const copy = Buffer.allocUnsafeSlow(parts.reduce((sum, { length }) => sum + length, 0));
  parts.reduce((at, part) => at + part.copy(copy, at), 0);
  return copy;
}
