import { buildBatch } from '../../../../src/protocol/build-batch.ts';
import { RecordCursor } from '../../../../src/protocol/record-cursor.ts';
import { MemoryStateLog } from '../../support/memory-state-log.ts';

/** A copy of the log in which the first `share` of the records keeps only each key's newest among them. */
export function compacted(log: MemoryStateLog, { share = 1, keepsTombstones = false } = {}): MemoryStateLog {
  const records = log.stored.flatMap(({ partition, batch }) => {
    const found = [];
    for (const cursor = new RecordCursor(batch); cursor.next();) {
      found.push({ partition, key: cursor.key!, value: cursor.value, timestamp: 0 });
    }
    return found;
  });
  const end = Math.floor(records.length * share);
  const newest = new Map(records.slice(0, end).map((record) => [record.key.toString('hex'), record]));
  const copy = new MemoryStateLog();
  records.forEach((record, index) => {
    const survives = newest.get(record.key.toString('hex')) === record && (keepsTombstones || record.value);
    if (index >= end || survives) copy.stored.push({ partition: record.partition, batch: buildBatch([record]) });
  });
  return copy;
}
