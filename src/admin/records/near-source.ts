import type { Log } from '../../storage/log.ts';
import type { Partition } from '../../storage/partition.ts';
import type { Topic } from '../../storage/topics.ts';
import { VarveError } from '../../system/errors.ts';
import { CHUNK_BYTES, type Bounds, type Chunk, type Source } from './source.ts';

function changed(index: number): VarveError {
  return new VarveError('unavailable', `Partition ${index} keeps moving or changing. Try again.`);
}

/** The partitions that this gateway leads. */
export class NearSource implements Source {
  readonly #log: Log;

  constructor(log: Log) {
    this.#log = log;
  }

  async bounds(topic: Topic, indexes: number[]): Promise<Map<number, Bounds>> {
    await this.#log.partitions.load(topic, indexes);
    return new Map(
      indexes.map((index) => {
        const { startOffset, stableOffset } = this.#loaded(topic, index);
        return [index, { startOffset, endOffset: stableOffset }];
      }),
    );
  }

  seekTime(topic: Topic, index: number, timeMs: number): Promise<number | undefined> {
    return this.#log.seekTime(this.#loaded(topic, index), timeMs);
  }

  async read(topic: Topic, index: number, offset: number): Promise<Chunk> {
    const log = this.#log;
    const partition = this.#loaded(topic, index);
    const { rewriteCount } = log.sealed;
    // Compaction and deletion forget an aborted transaction along with its records.
    const isCurrent = (): boolean =>
      log.sealed.rewriteCount === rewriteCount && partition.isLed && offset >= partition.startOffset;
    try {
      for await (const { bytes, nextOffset } of log.chunks(partition, offset, partition.stableOffset, CHUNK_BYTES)) {
        const abortedTransactions = await log.abortedWithin(partition, offset, nextOffset);
        if (isCurrent()) return { partitionIndex: index, records: bytes, abortedTransactions, nextOffset };
        break;
      }
    } catch (error) {
      if (isCurrent()) throw error;
    }
    throw changed(index);
  }

  #loaded(topic: Topic, index: number): Partition {
    const partition = this.#log.partitions.loaded(topic, index);
    if (!partition) throw changed(index);
    return partition;
  }
}
