// Holds one partition's reply to a Fetch against the history, and learns from it.
import assert from 'node:assert/strict';
import { committedBatches } from '../../../src/client/committed-batches.ts';
import { batchBaseOffset, batchEndOffset, BatchField } from '../../../src/protocol/batch.ts';
import { computeBatchCrc, splitBatches } from '../../../src/protocol/batch.ts';
import type { FetchResponseResponsesPartitions as Fetched } from '../../../src/protocol/generated/messages.ts';
import { RecordCursor } from '../../../src/protocol/record-cursor.ts';
import { isControl } from '../../../src/protocol/control-batch.ts';
import { endOf, isKnownBefore, place, placedBatches, settle, TOMBSTONE_RETENTION_MS, valueOf } from './history.ts';
import type { Batch, Partition, Topic } from './history.ts';

/** What a marker or a block's checksum can add to a partition for one offset. */
const OVERHEAD_BYTES = 90;

export interface Reading {
  offset: number;
  isCommitted: boolean;
  fetched: Fetched;
  askedAt: number;
  /** The partition's known end when the request left. */
  knownEnd: number;
  answeredAt: number;
  nowMs: number;
}

interface Sighting {
  bytes: Buffer;
  id: number;
  isHidden: boolean;
}

export function nextOffsetOf({ offset, fetched }: Reading): number {
  const last = [...splitBatches(fetched.records!)].at(-1);
  return last ? batchEndOffset(last) : offset;
}

/** The batches that hold clients' records. Hidden ones are those that a `read_committed` consumer drops. */
export function sightingsOf({ fetched, isCommitted }: Reading): Sighting[] {
  const batches = [...splitBatches(fetched.records!)];
  for (const bytes of batches) {
    assert(computeBatchCrc(bytes) === bytes.readUInt32BE(BatchField.crc), 'Wrong bytes: a batch fails its CRC');
  }
  const shown = new Set(Array.from(isCommitted ? committedBatches(fetched) : batches, (each) => batchBaseOffset(each)));
  return batches.flatMap((bytes) => {
    const record = new RecordCursor(bytes);
    if (isControl(bytes) || !record.next()) return [];
    return { bytes, id: Number(record.headers[0].value), isHidden: !shown.has(batchBaseOffset(bytes)) };
  });
}

function mayBeSuperseded(partition: Partition, batch: Batch, index: number): boolean {
  const holdsKey = ({ key }) => key === batch.records[index].key;
  if (batch.records.slice(index + 1).some(holdsKey)) return true;
  return [...partition.batches.values()].some(
    ({ baseOffset = Infinity, absentAt, transaction, records }) =>
      baseOffset > batch.baseOffset! &&
      // A tombstone that no one has seen may have come and gone.
      records.some((record) => holdsKey(record) && (!absentAt || record.valueSize < 0)) &&
      (!transaction || (transaction.commit && !transaction.isAborted)),
  );
}

function checkAbsence(topic: Topic, partition: Partition, batch: Batch, index: number, reading: Reading): void {
  const isExpired = batch.records[index].valueSize < 0 && reading.nowMs - batch.timestamp >= TOMBSTONE_RETENTION_MS;
  if (topic.isCompacted && (isExpired || mayBeSuperseded(partition, batch, index))) return;
  assert(topic.isCompacted && batch.transaction, `Offset ${batch.baseOffset! + index} of batch ${batch.id} is lost`);
  settle(batch.transaction, false, reading.answeredAt);
}

function checkStart(topic: Topic, partition: Partition, start: number, reading: Reading): void {
  for (const trim of partition.trims) {
    assert(start >= trim.offset || !isKnownBefore(trim, reading.askedAt), `Records before ${trim.offset} are back`);
  }
  const asked = Math.max(0, ...partition.trims.map(({ offset }) => offset));
  if (start <= asked) return;
  const later = [...partition.batches.values()].filter(({ baseOffset = start }) => baseOffset >= start);
  const laterBytes = later.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  if (laterBytes + (reading.fetched.highWatermark - start) * OVERHEAD_BYTES >= topic.retentionBytes) return;
  const gone = placedBatches(partition).filter((batch) => endOf(batch) > asked && batch.baseOffset! < start);
  // Compaction may have removed the young records of an extent.
  const isOld = topic.isCompacted || gone.every(({ timestamp }) => reading.nowMs - timestamp > topic.retentionMs);
  assert(isOld && topic.retentionMs < Infinity, `Records before ${start} have expired unasked`);
}

/** In one reply, a key's last record may lack a later one only if that was aborted. Or a deleted key would be back. */
function checkNewest(partition: Partition, seen: Set<number>, nextOffset: number): void {
  const isNewestSeen = new Map<string, boolean>();
  for (const batch of placedBatches(partition).sort((a, b) => a.baseOffset! - b.baseOffset!)) {
    if (endOf(batch) > nextOffset || (batch.transaction && batch.transaction.commit?.knownAt === undefined)) continue;
    batch.records.forEach(({ key }, index) => {
      const isSeen = seen.has(batch.baseOffset! + index);
      if (isSeen || isNewestSeen.has(key)) isNewestSeen.set(key, isSeen);
    });
  }
  for (const [key, isSeen] of isNewestSeen) assert(isSeen, `An old record of ${key} has outlived the newest`);
}

export function checkFetch(topic: Topic, partition: Partition, reading: Reading): void {
  const { fetched, offset, answeredAt } = reading;
  assert(fetched.highWatermark >= reading.knownEnd, `Records from ${fetched.highWatermark} on are lost`);
  partition.endOffset = Math.max(partition.endOffset, fetched.highWatermark);
  checkStart(topic, partition, fetched.logStartOffset, reading);

  const seen = new Set<number>();
  for (const { bytes, id, isHidden } of sightingsOf(reading)) {
    const batch = partition.batches.get(id);
    assert(batch, `Wrong bytes: batch ${id} was not sent here`);
    place(partition, batch, batchBaseOffset(bytes), answeredAt);
    assert(batch.transaction || !isHidden, `Batch ${id} is hidden, but is in no transaction`);
    if (batch.transaction && reading.isCommitted) settle(batch.transaction, !isHidden, answeredAt);
    for (const record = new RecordCursor(bytes); record.next();) {
      const index = record.offset - batch.baseOffset!;
      const sent = [batch.records[index].key, valueOf(topic, batch, index)?.toString(), batch.timestamp];
      assert.deepEqual(
        [String(record.key), record.value?.toString(), record.timestamp],
        sent,
        'Wrong bytes in a record',
      );
      seen.add(record.offset);
    }
  }

  let next = offset;
  for (const bytes of splitBatches(fetched.records!)) {
    const base = batchBaseOffset(bytes);
    assert(base >= next || next === offset, `Wrong bytes: offset ${base} follows ${next - 1}`);
    assert(base <= next || topic.isCompacted, `A silent gap lies between ${next} and ${base}`);
    next = batchEndOffset(bytes);
  }
  assert(next === offset || next <= fetched.highWatermark, `Wrong bytes: offset ${next - 1} is beyond the end`);
  if (reading.isCommitted && next === fetched.highWatermark) checkNewest(partition, seen, next);
  const from = Math.max(offset, fetched.logStartOffset);
  for (const batch of placedBatches(partition)) {
    for (let at = Math.max(batch.baseOffset!, from); at < Math.min(endOf(batch), next); at++) {
      if (!seen.has(at)) checkAbsence(topic, partition, batch, at - batch.baseOffset!, reading);
    }
  }
}
