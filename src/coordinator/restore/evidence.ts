// Reads what the archive of a running cluster says of its last transactions.
import pLimit from 'p-limit';
import type { Catalog } from '../../catalog/catalog.ts';
import type { PartitionId } from '../../catalog/rows.ts';
import type { ObjectStore } from '../../offload/object-store.ts';
import { batchBaseOffset, BatchField, batchMaxTimestamp, batchProducerId } from '../../protocol/batch.ts';
import { isControl, isTransactional, readMarker } from '../../protocol/control-batch.ts';
import { RecordCursor } from '../../protocol/record-cursor.ts';
import { TRANSACTIONS_TOPIC } from '../../storage/internal-topics.ts';
import { inspectExtent } from '../../storage/segment/inspect.ts';
import { SegmentBytes } from '../../storage/segment/segment-bytes.ts';
import { isFailure } from '../../system/errors.ts';
import { asBuffer } from '../../system/memory.ts';
import { transactionRecordFormat } from '../transactions/transaction.ts';
import { History, SKEW_MS } from './history.ts';

const PARTITIONS_AT_ONCE = 16;

export interface EvidenceParts {
  catalog: Catalog;
  store: ObjectStore;
}

/** `onBatch` gets a partition's batches in order. Returns how many extents could not be read whole. */
async function scan(
  { catalog, store }: EvidenceParts,
  id: PartitionId,
  sinceMs: number,
  onBatch: (batch: Buffer) => void,
): Promise<number> {
  let unreadCount = 0;
  for (const extent of await catalog.extentsSince(id, sinceMs)) {
    const { key, position: start, indexPosition, indexBytes, sizeBytes } = extent;
    const read = async (at: number, count: number): Promise<Buffer> =>
      asBuffer(await store.get(key!, start + at, count));
    const bytes = new SegmentBytes(read, indexBytes > 0 ? indexPosition + indexBytes - start : sizeBytes);
    try {
      const damages = await inspectExtent(
        { next: (at, count) => bytes.next(at - start, count), peek: (at, count) => bytes.peek(at - start, count) },
        extent,
        (batches) => batches.forEach(onBatch),
      );
      if (damages.length > 0) unreadCount++;
    } catch (error) {
      if (!isFailure(error, 'missing')) throw error;
      unreadCount++;
    }
  }
  return unreadCount;
}

/** All of it, as every start does: the id of a producer may be named only in an old record. */
function scanCoordinator(parts: EvidenceParts, id: PartitionId, history: History): Promise<number> {
  const shard = { nextOffset: 0, gapUntilMs: 0 };
  return scan(parts, id, 0, (batch) => {
    for (const cursor = new RecordCursor(batch); cursor.next();) {
      const { key, value, offset, timestamp } = cursor;
      if (offset !== shard.nextOffset) shard.gapUntilMs = timestamp;
      shard.nextOffset = offset + 1;
      const record = transactionRecordFormat.decode({ key: key!, value });
      if (record?.value) history.addRecord(record.id, record.value, shard);
    }
  });
}

async function scanMarkers(parts: EvidenceParts, id: PartitionId, history: History): Promise<number> {
  const topic = await parts.catalog.topicById(id.topicId);
  if (!topic) return 0;
  const begun = new Map<number, { firstOffset: number; dataEpoch: number }>();
  return scan(parts, id, history.sinceMs, (batch) => {
    if (!isTransactional(batch)) return;
    const [producerId, offset] = [batchProducerId(batch), batchBaseOffset(batch)];
    const epoch = batch.readInt16BE(BatchField.producerEpoch);
    if (!isControl(batch)) {
      if (!begun.has(producerId)) begun.set(producerId, { firstOffset: offset, dataEpoch: epoch });
      return;
    }
    const marker = { epoch, offset, commits: readMarker(batch).commits, atMs: batchMaxTimestamp(batch) };
    history.addMarker(producerId, { topic: topic.name, partition: id.partition, ...marker, ...begun.get(producerId) });
    begun.delete(producerId);
  });
}

/** Reads the coordinators' records, and the end of each partition that had a marker around the horizon or after it. */
export async function readHistory(parts: EvidenceParts, horizonMs: number): Promise<History> {
  const { catalog } = parts;
  // Far enough back that whatever was decided before is clearly before the horizon, by any gateway's clock.
  const history = new History(horizonMs, horizonMs - 3 * SKEW_MS);
  const states = await catalog.topicLike(TRANSACTIONS_TOPIC.name);
  const shards = states ? await catalog.partitionRanges([states.id]) : [];
  const limit = pLimit(PARTITIONS_AT_ONCE);
  const counts = await Promise.all([
    ...shards.map((id) => limit(() => scanCoordinator(parts, id, history))),
    ...(await catalog.markedSince(history.sinceMs)).map((id) => limit(() => scanMarkers(parts, id, history))),
  ]).finally(() => limit.clearQueue());
  history.unreadCount = counts.reduce((sum, count) => sum + count, 0);
  return history;
}
