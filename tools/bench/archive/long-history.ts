// An archive with a long history, made in seconds: the catalog names every segment, and the bucket holds a few of them.
import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { Extent } from '../../../src/catalog/rows.ts';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { MANIFESTS, newKey, SEGMENTS } from '../../../src/offload/object-keys.ts';
import { BatchField } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { writeInt64 } from '../../../src/protocol/int64.ts';
import { randomUuid } from '../../../src/protocol/uuid.ts';
import { createSegment, segmentPath } from '../../../src/storage/segment/segment-files.ts';
import { alignedMemory, systemDisk } from '../../../src/system/disk.ts';
import { VARVE_MAIN } from '../../services/varve.ts';
import { TOPIC } from '../generator/topic.ts';
import { openPlainBucket } from '../plain-bucket.ts';
import { ARCHIVE_URL, type Stage } from './stage.ts';

const BATCH_RECORDS = 64;
export const SEGMENT_RECORDS = 512 * BATCH_RECORDS;
const SEGMENTS_PER_SEAL = 1000;
const START_MS = Date.UTC(2020, 0);
const value = Buffer.alloc(1024, 'v');

export const timeOf = (offset: number) => START_MS + offset;
export const segmentOf = (offset: number) => Math.floor(offset / SEGMENT_RECORDS) + 1;

async function writeSegment(folder: string, topicId: string, id: number) {
  const writer = await createSegment(systemDisk, folder, id, alignedMemory(8 * 1024 * 1024));
  writer.startExtent({ topicId, partition: 0 }, (id - 1) * SEGMENT_RECORDS);
  for (let offset = (id - 1) * SEGMENT_RECORDS; offset < id * SEGMENT_RECORDS; offset += BATCH_RECORDS) {
    const batch = buildBatch(
      Array.from({ length: BATCH_RECORDS }, (_, i) => ({ timestamp: timeOf(offset + i), value })),
    );
    writeInt64(batch, offset, BatchField.baseOffset);
    await writer.add(batch);
  }
  await writer.endExtent();
  return writer.finish().finally(() => writer.close());
}

function movedTo(model: Extent, segmentId: number): Extent {
  const endOffset = segmentId * SEGMENT_RECORDS;
  return {
    ...model,
    segmentId,
    baseOffset: endOffset - SEGMENT_RECORDS,
    endOffset,
    maxTimestamp: timeOf(endOffset - 1),
  };
}

/** Fills the stage's data directory by a restore. Only the segments in `stored` can be read. */
export async function makeHistory({ minio, dataDir }: Stage, segmentCount: number, stored: Set<number>): Promise<void> {
  const { store } = await openPlainBucket(minio, ARCHIVE_URL);
  const folder = await mkdtemp(join(tmpdir(), 'varve-history-'));
  const catalog = await openSqliteCatalog(join(folder, 'catalog.db'));
  await catalog.brokerState();
  const topic = await catalog.createTopic({ id: randomUuid(), name: TOPIC, partitionCount: 1, configs: {} });
  const keys = Array.from({ length: segmentCount + 1 }, (_, id) => newKey(SEGMENTS, id, 'segment'));
  const model = await writeSegment(folder, topic.id, 1);
  for (const id of stored) {
    await writeSegment(folder, topic.id, id);
    await store.putFile(keys[id]!, segmentPath(folder, id));
  }
  for (let first = 1; first <= segmentCount; first += SEGMENTS_PER_SEAL) {
    const ids = Array.from({ length: Math.min(SEGMENTS_PER_SEAL, segmentCount + 1 - first) }, (_, i) => first + i);
    const segments = ids.map((id) => ({ id, sizeBytes: model.sizeBytes, pinned: false, writtenAtMs: Date.now() }));
    const extents = ids.map((id) => movedTo(model.extents[0]!, id));
    await catalog.commitSeal({ journalPosition: first, segments, extents, producers: [], aborted: [] }, 0);
    await Promise.all(ids.map((id) => catalog.finishSegmentUpload(id, keys[id]!, false)));
    for (let manifest; (manifest = await catalog.nextManifest());) {
      const key = newKey(MANIFESTS, manifest.sequence, 'json.gz');
      await store.put(key, manifest.bytes);
      await catalog.finishManifest(manifest.sequence, key, Date.now());
    }
  }
  await catalog.close();
  await rm(folder, { recursive: true });
  const flags = ['--data-dir', dataDir, '--archive', ARCHIVE_URL, '--s3-endpoint', minio.endpoint, '--take-over'];
  await promisify(execFile)(process.execPath, [VARVE_MAIN, 'restore', ...flags]);
}
