import type { Producer } from '../../client/produce/producer.ts';
import { copyOf } from '../../client/produce/record-copy.ts';
import type { RangeCursor, RecordSink } from '../../client/range-cursor.ts';

/**
 * Writes replayed records to another topic. With as many partitions, each record stays in its partition. Otherwise a
 * key goes where other producers will put it, and a source partition's records without a key stay together.
 */
export class Copier implements RecordSink {
  readonly keepsPartitions: boolean;
  count = 0;
  readonly #producer: Producer;

  constructor(producer: Producer, sourcePartitionCount: number) {
    this.#producer = producer;
    this.keepsPartitions = producer.target.partitionCount === sourcePartitionCount;
  }

  add({ record, range, timeMs }: RangeCursor): boolean {
    const producer = this.#producer;
    const content = copyOf(record!);
    const isByKey = content.key && !this.keepsPartitions;
    const partition = isByKey ? producer.partitionFor(content) : range.partition % producer.target.partitionCount;
    return producer.add(partition, content, timeMs, ++this.count);
  }

  drain(): Promise<void> {
    this.#producer.sendSoon();
    return this.#producer.drain();
  }
}
