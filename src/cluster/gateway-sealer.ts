import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import { totalBytes } from '../catalog/eviction-rule.ts';
import type { Seal, SegmentRow } from '../catalog/rows.ts';
import { newKey, SEGMENTS } from '../offload/object-keys.ts';
import type { ObjectStore } from '../offload/object-store.ts';
import { Sealer, type SegmentWork } from '../storage/sealer.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
import type { SegmentIds } from '../storage/segment/segment-ids.ts';
import type { Clock } from '../system/clock.ts';
import type { SegmentCache } from './segment-cache.ts';

export interface SealingParts {
  catalog: Catalog;
  store: ObjectStore;
  cache: SegmentCache;
  segmentFolder: string;
  segmentIds: SegmentIds;
  clock: Clock;
  logger: Logger;
}

/** Seals the journal of a term, its own or one that it has inherited. A segment is committed only once it is uploaded. */
export function gatewaySealer(parts: SealingParts, epoch: number, files: SegmentWork): Sealer {
  const { catalog, store, cache, segmentFolder } = parts;
  /** Handed to the steward for deletion along with the next commit, since the catalog may be away too. */
  const givenUp = new Set<string>();

  async function upload({ id, sizeBytes }: SegmentRow): Promise<string> {
    const key = newKey(SEGMENTS, id, 'segment');
    const put = catalog.beginSealUpload(key).then(() => store.putFile(key, segmentPath(segmentFolder, id), true));
    const outcomes = await Promise.allSettled([files.verify(id, sizeBytes), put]);
    const failure = outcomes.find((outcome) => outcome.status === 'rejected');
    if (!failure) return key;
    givenUp.add(key);
    throw failure.reason;
  }

  async function commitSeal(seal: Seal, producersExpireAtMs: number): Promise<void> {
    const keys = [...givenUp];
    await catalog.commitGatewaySeal(epoch, seal, producersExpireAtMs, keys);
    for (const key of keys) givenUp.delete(key);
    cache.totals.archivedSegments += seal.segments.length;
    cache.totals.archivedBytes += totalBytes(seal.segments);
    await cache.add(seal.segments);
  }

  return new Sealer(
    {
      ...parts,
      catalog: { commitSeal },
      files,
      upload,
      giveUp: (key) => givenUp.add(key),
      makeRoom: () => cache.makeRoom(),
    },
    parts.segmentIds,
  );
}
