// Where the record browser gets batches: from this gateway's log, or from the gateway that leads the partition.
import type { Fetched } from '../../client/committed-batches.ts';
import type { Topic } from '../../storage/topics.ts';

/** What one read takes, unless its first batch is larger. */
export const CHUNK_BYTES = 256 * 1024;

/** Batches as a `read_committed` Fetch gives them. */
export interface Chunk extends Fetched {
  records: Buffer;
  /** Where the next read starts. It is above the offset that was asked for. */
  nextOffset: number;
}

export interface Bounds {
  startOffset: number;
  /** The last stable offset. */
  endOffset: number;
}

/** Whatever a move or a deletion of records gets in the way of fails as `unavailable`, and is begun again. */
export interface Source {
  bounds(topic: Topic, indexes: number[]): Promise<Map<number, Bounds>>;
  /** At or shortly before the first record that reaches the time. */
  seekTime(topic: Topic, index: number, timeMs: number): Promise<number | undefined>;
  /** `offset` lies within the bounds. */
  read(topic: Topic, index: number, offset: number): Promise<Chunk>;
}
