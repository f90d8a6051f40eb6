import { FETCH_BYTES, fetchPieces, placeOf, type Piece } from './fetch-pieces.ts';
import { RangeCursor, type RecordSink } from './range-cursor.ts';
import { findRanges } from './ranges.ts';
import { checkCode, type TopicClient } from './topic-client.ts';

/** How often to look for partitions that were added. */
const LOOK_UP_MS = 5000;

export interface FollowSettings {
  /** Also reads the partitions that are added later, from their start. */
  isWholeTopic: boolean;
  lookUpMs?: number;
}

interface Polled {
  leader: string | undefined;
  cursors: RangeCursor[];
  pieces: Piece[];
}

function poll(client: TopicClient, cursors: RangeCursor[], offsets: Map<RangeCursor, number>): Promise<Piece[]> {
  return client.retry(async () => {
    // After a retry they may have several leaders. The rest are sorted out in the next round.
    const [led = []] = client.byLeader(cursors, ({ range }) => range.partition).values();
    const wants = led.map((cursor) => ({ range: cursor.range, offset: offsets.get(cursor)!, maxBytes: FETCH_BYTES }));
    const pieces = await fetchPieces(client, wants);
    for (const piece of pieces) checkCode(piece.fetched.errorCode, placeOf(piece));
    return pieces;
  });
}

/**
 * Hands over what is committed from the cursors' positions on, as it arrives. Each leader is polled by itself. The sink
 * is drained after every poll, also an empty one, and ends this by throwing.
 */
export async function follow(
  client: TopicClient,
  cursors: RangeCursor[],
  sink: RecordSink,
  { isWholeTopic, lookUpMs = LOOK_UP_MS }: FollowSettings,
): Promise<never> {
  const known = new Map<number, RangeCursor>();
  /** In the order in which they are asked for. */
  const idle = new Set<RangeCursor>();
  const offsets = new Map<RangeCursor, number>();
  const polls = new Map<string | undefined, Promise<Polled>>();
  const take = (cursor: RangeCursor): void => {
    // A start beyond a short partition's end cannot be fetched, so what lies between is read and passed over.
    offsets.set(cursor, Math.min(cursor.position, cursor.range.end));
    cursor.range.end = Infinity;
    known.set(cursor.range.partition, cursor);
    idle.add(cursor);
  };
  cursors.forEach(take);

  for (let lookedAtMs = performance.now(); ;) {
    if (isWholeTopic && performance.now() - lookedAtMs >= lookUpMs) {
      const hasGrown = (await client.lookUp()).length > known.size;
      for (const range of hasGrown ? await findRanges(client, 'earliest') : []) {
        if (!known.has(range.partition)) take(new RangeCursor({ ...range, fromMs: cursors[0]?.range.fromMs }));
      }
      lookedAtMs = performance.now();
    }
    for (const [leader, led] of client.byLeader(idle, ({ range }) => range.partition)) {
      if (polls.has(leader)) continue;
      for (const cursor of led) idle.delete(cursor);
      const polled = poll(client, led, offsets).then((pieces) => ({ leader, cursors: led, pieces }));
      polls.set(leader, polled);
      // Its failure is met in the race, or does not matter because another came first.
      polled.catch(() => undefined);
    }
    // The oldest poll wins a tie, so a busy leader starves no other.
    const { leader, cursors: asked, pieces } = await Promise.race(polls.values());
    polls.delete(leader);
    for (const cursor of asked) idle.add(cursor);
    for (const piece of pieces.filter(({ next }) => next >= 0)) {
      const cursor = known.get(piece.range.partition)!;
      // A reply is filled in order, so those that were served go last.
      idle.delete(cursor);
      idle.add(cursor);
      offsets.set(cursor, piece.next);
      await cursor.pour(piece, sink);
    }
    await sink.drain();
  }
}
