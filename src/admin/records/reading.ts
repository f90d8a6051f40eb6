import type { Topic } from '../../storage/topics.ts';
import type { Clock } from '../../system/clock.ts';
import { groupBy } from '../../system/group-by.ts';
import type { Span } from './decode.ts';
import type { Decoder } from './decoder.ts';
import type { ShownRecord } from './replies.ts';
import { fill, IN_A_LIST, isFull, type Room } from './show.ts';
import type { Bounds, Chunk, Source } from './source.ts';

/** After this, no further read is begun, and the reply holds what has been found. */
const SEARCH_MS = 2000;

export interface ReadingParts {
  sourceOf(topic: Topic, index: number): Source;
  decoder: Decoder;
  clock: Clock;
}

/** Records, and how far the search for them has come. */
export interface Found {
  records: ShownRecord[];
  reached: number;
}

/** One try at reading a topic for one reply. */
export class Reading {
  readonly topic: Topic;
  readonly decoder: Decoder;
  readonly #parts: ReadingParts;
  readonly #deadlineMs: number;

  constructor(parts: ReadingParts, topic: Topic) {
    this.#parts = parts;
    this.topic = topic;
    this.decoder = parts.decoder;
    this.#deadlineMs = parts.clock.now() + SEARCH_MS;
  }

  get isLate(): boolean {
    return this.#parts.clock.now() >= this.#deadlineMs;
  }

  async bounds(indexes: number[]): Promise<Map<number, Bounds>> {
    const bySource = groupBy(indexes, (index) => this.#sourceOf(index));
    const answers = await Promise.all(Array.from(bySource, ([source, own]) => source.bounds(this.topic, own)));
    return new Map(answers.flatMap((answer) => [...answer]));
  }

  read(index: number, offset: number): Promise<Chunk> {
    return this.#sourceOf(index).read(this.topic, index, offset);
  }

  /** The offset of the first committed record that reaches the time, or the end. If time runs out, an earlier one. */
  async offsetAt(index: number, timeMs: number, { from, to }: Span): Promise<number> {
    from = Math.max(from, (await this.#sourceOf(index).seekTime(this.topic, index, timeMs)) ?? to);
    while (from < to) {
      const chunk = await this.read(index, from);
      const found = await this.decoder.run('firstAt', chunk, { from, to, timeMs });
      if (found !== undefined) return found;
      from = chunk.nextOffset;
      if (this.isLate) break;
    }
    return Math.min(from, to);
  }

  /** The first records of the span. It reads at least once, so that a cursor always moves. */
  async forwards(index: number, { from, to }: Span, room: Room): Promise<Found> {
    const records: ShownRecord[] = [];
    while (from < to && !isFull(room)) {
      const chunk = await this.read(index, from);
      const found = await this.decoder.run('first', chunk, { from, to, room, cuts: IN_A_LIST });
      for (const record of found) fill(room, record);
      records.push(...found);
      from = isFull(room) ? records.at(-1)!.offset + 1 : Math.min(chunk.nextOffset, to);
      if (this.isLate) break;
    }
    return { records, reached: from };
  }

  /**
   * The last records of the span. A log reads only forwards, and an offset may stand for a megabyte or for nothing. So
   * it steps back by what one read covers: further after a read that reached its aim, and less after one that did not.
   */
  async backwards(index: number, span: Span, room: Room): Promise<Found> {
    const records: ShownRecord[] = [];
    let { to } = span;
    for (let step = room.records; to > span.from && !isFull(room) && !(this.isLate && to < span.to);) {
      const from = Math.max(span.from, to - step);
      const chunk = await this.read(index, from);
      if (chunk.nextOffset < to) {
        step = Math.min(Math.ceil((to - from) / 2), to - chunk.nextOffset);
        continue;
      }
      const found = await this.decoder.run('last', chunk, { from, to, room, cuts: IN_A_LIST });
      for (const record of found) fill(room, record);
      records.push(...found);
      to = isFull(room) ? records.at(-1)!.offset : from;
      step *= found.length === 0 ? 8 : 2;
    }
    return { records: records.reverse(), reached: to };
  }

  #sourceOf(index: number): Source {
    return this.#parts.sourceOf(this.topic, index);
  }
}
