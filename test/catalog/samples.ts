import type { Catalog } from '../../src/catalog/catalog.ts';
import type { Extent, ReadManifest, Seal, TopicRow } from '../../src/catalog/rows.ts';
import { gunzipSync } from 'node:zlib';

export const FIRST = { topicId: 'a', partition: 0 };

export function topic(id: string, name = id, configs: TopicRow['configs'] = {}): TopicRow {
  return { id, name, partitionCount: 2, configs };
}

export function extent(segmentId: number, baseOffset: number, endOffset: number, rest: Partial<Extent> = {}): Extent {
  const place = { segmentId, position: baseOffset, sizeBytes: 100, indexPosition: 0, indexBytes: 0 };
  return { ...FIRST, baseOffset, endOffset, maxTimestamp: endOffset, ...place, ...rest };
}

export function seal(id: number, extents: Extent[], rest: Partial<Seal> = {}): Seal {
  const segments = [{ id, sizeBytes: 1000, pinned: false, writtenAtMs: id * 1000 }];
  return { journalPosition: id, segments, extents, producers: [], aborted: [], ...rest };
}

/** Uploads every segment and stores every manifest, as far as the catalog can tell. */
export async function publish(catalog: Catalog): Promise<ReadManifest[]> {
  for (const { id, pinned } of await catalog.segmentsToUpload(1000)) {
    await catalog.beginUpload(`segments/${id}`);
    await catalog.finishSegmentUpload(id, `segments/${id}`, pinned);
  }
  const manifests: ReadManifest[] = [];
  for (let next; (next = await catalog.nextManifest());) {
    const [key, text] = [`manifests/${next.sequence}`, gunzipSync(next.bytes).toString()];
    await catalog.finishManifest(next.sequence, key, 5000);
    const { hash } = (await catalog.archiveProgress()).newest!;
    manifests.push({ ...JSON.parse(text), key, hash, textBytes: text.length });
  }
  return manifests;
}

/** The topic `a`, with offsets 0 to 30 of its first partition in three segments. */
export async function fill(catalog: Catalog): Promise<void> {
  await catalog.brokerState();
  await catalog.createTopic(topic('a'));
  for (const id of [1, 2, 3]) await catalog.commitSeal(seal(id, [extent(id, id * 10 - 10, id * 10)]), 0);
}
