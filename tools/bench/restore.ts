// Times `varve restore` on archives of a million extents. Their manifests come from the real catalog; segments are left
// out, since a restore reads none.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { Catalog } from '../../src/catalog/catalog.ts';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { MIN_CHECKPOINT_BYTES } from '../../src/offload/collector.ts';
import { MANIFESTS, newKey, SEGMENTS } from '../../src/offload/object-keys.ts';
import { randomUuid } from '../../src/protocol/uuid.ts';
import { VARVE_MAIN } from '../services/varve.ts';

const EXTENTS = 1_000_000;
const MANIFEST_COUNT = 5000;
const RECORDS = 640;
const EXTENT_BYTES = 65_000;

async function publish(catalog: Catalog, archive: string) {
  for (let manifest; (manifest = await catalog.nextManifest());) {
    const key = newKey(MANIFESTS, manifest.sequence, 'json.gz');
    writeFileSync(join(archive, key), manifest.bytes);
    await catalog.finishManifest(manifest.sequence, key, Date.now());
  }
}

async function seal(catalog: Catalog, topicId: string, partitionCount: number, id: number) {
  const extents = Array.from({ length: partitionCount }, (_, partition) => ({
    ...{ topicId, partition, baseOffset: (id - 1) * RECORDS, endOffset: id * RECORDS, maxTimestamp: Date.now() },
    ...{ segmentId: id, position: partition * EXTENT_BYTES, sizeBytes: EXTENT_BYTES },
    ...{ indexPosition: (partition + 1) * EXTENT_BYTES, indexBytes: 0 },
  }));
  const segments = [{ id, sizeBytes: partitionCount * EXTENT_BYTES, pinned: false, writtenAtMs: Date.now() }];
  await Promise.all([
    catalog.commitSeal({ journalPosition: id, segments, extents, producers: [], aborted: [] }, 0),
    catalog.finishSegmentUpload(id, newKey(SEGMENTS, id, 'segment'), false),
  ]);
}

function timeRestore(folder: string, archive: string) {
  const flags = ['--data-dir', join(folder, 'restored'), '--archive', pathToFileURL(archive).href, '--take-over'];
  const start = performance.now();
  execFileSync(process.execPath, [VARVE_MAIN, 'restore', ...flags], { stdio: 'ignore' });
  const seconds = (performance.now() - start) / 1000;
  for (const made of [join(folder, 'restored'), join(archive, 'claims')]) rmSync(made, { recursive: true });
  return seconds.toFixed(1);
}

for (const partitionCount of [1000, 16]) {
  const folder = mkdtempSync(join(tmpdir(), 'varve-bench-'));
  const archive = join(folder, 'archive');
  mkdirSync(join(archive, MANIFESTS), { recursive: true });
  const catalog = await openSqliteCatalog(join(folder, 'catalog.db'));
  await catalog.brokerState();
  const topic = await catalog.createTopic({ id: randomUuid(), name: 't', partitionCount, configs: {} });
  const seals = EXTENTS / partitionCount;
  for (let id = 1; id <= seals; id++) {
    await seal(catalog, topic.id, partitionCount, id);
    // A manifest for every few seals keeps the making of the archive short.
    if (id % Math.ceil(seals / MANIFEST_COUNT) > 0) continue;
    await publish(catalog, archive);
    await catalog.logCheckpointIfDue(Date.now(), MIN_CHECKPOINT_BYTES);
  }
  await publish(catalog, archive);
  const asLeft = timeRestore(folder, archive);
  const start = performance.now();
  await catalog.logCheckpoint(Date.now());
  const checkpoint = ((performance.now() - start) / 1000).toFixed(1);
  await publish(catalog, archive);
  console.log(
    `${seals} segments of ${partitionCount} partitions: a restore takes ${asLeft} s. ` +
      `A checkpoint takes ${checkpoint} s, and a restore right after it ${timeRestore(folder, archive)} s.`,
  );
  await catalog.close();
  rmSync(folder, { recursive: true });
}
