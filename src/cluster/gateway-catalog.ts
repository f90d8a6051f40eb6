import type { Catalog } from '../catalog/catalog.ts';
import type { SegmentCache } from './segment-cache.ts';

/**
 * The shared catalog as one gateway's storage needs to see it: what is local is what its own cache holds, and a reader
 * that meets the steward's work learns of that work first, as it would on one machine.
 */
export function gatewayCatalog(catalog: Catalog, cache: SegmentCache, catchUp: () => Promise<void>): Catalog {
  const own: Partial<Catalog> = {
    async extentsFrom(id, from, limit) {
      const extents = await catalog.extentsFrom(id, from, limit);
      // They may have been trimmed, or their topic deleted.
      if (from.timestamp === undefined && (extents[0]?.baseOffset ?? Infinity) > from.offset) await catchUp();
      return cache.mark(extents);
    },
    async abortedWithin(...range) {
      // Compaction drops aborted ranges with their records, which this reader may have got from before it.
      const [aborted] = await Promise.all([catalog.abortedWithin(...range), catchUp()]);
      return aborted;
    },
    extentsHeldBy: async (...args) => cache.mark(await catalog.extentsHeldBy(...args)),
    localAmong: (ids) => Promise.resolve(ids.filter((id) => cache.has(id))),
    tierSpans: (page, sliceCount) => catalog.tierSpans(page, sliceCount, cache.ids),
    segmentTotals: async () => ({ ...(await catalog.segmentTotals()), localBytes: cache.sizeBytes }),
    segmentsToFetch: () => Promise.resolve([]),
    async commitRewrite(rewrite, wasEvicted) {
      await catalog.commitRewrite(rewrite, wasEvicted);
      await cache.add(rewrite.segments);
      if (wasEvicted) await cache.remove(rewrite.segments.map(({ id }) => id));
    },
  };
  return Object.assign(Object.create(catalog) as Catalog, own);
}
