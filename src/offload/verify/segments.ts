// Walks the catalog's segments and the archive's side by side.
import pLimit from 'p-limit';
import type { ExpectedSegment } from '../../catalog/queries/verify.ts';
import { segmentIdOf } from '../object-keys.ts';
import type { StoredObject } from '../object-store.ts';
import type { Finding, Totals, VerifyParts, VerifyRequest } from './events.ts';
import { SegmentListing } from './listing.ts';
import { isStored, SegmentCheck } from './segment-check.ts';

const SEGMENTS_PER_PAGE = 2000;
/** A step ends with a report of progress, and is where a caller who has left is noticed. */
const BYTES_PER_STEP = 512 * 1024 * 1024;
/** Each holds up to three pieces of 4 MiB. */
const PARALLEL_SEGMENTS = 6;

function* stepsOf(
  page: ExpectedSegment[],
  isDeep: (segment: ExpectedSegment) => boolean,
): Generator<ExpectedSegment[]> {
  for (let start = 0, end = 0; start < page.length; start = end) {
    for (let bytes = 0; end < page.length && bytes < BYTES_PER_STEP; end++) {
      if (isDeep(page[end]!)) bytes += page[end]!.sizeBytes;
    }
    yield page.slice(start, end);
  }
}

async function* unknownAmong(parts: VerifyParts, objects: StoredObject[]): AsyncGenerator<Finding> {
  const { catalog, store, refresh } = parts;
  for (let at = 0; at < objects.length; at += SEGMENTS_PER_PAGE) {
    const some = objects.slice(at, at + SEGMENTS_PER_PAGE).map((each) => ({ ...each, id: segmentIdOf(each.key) }));
    let keys = await catalog.unknownObjects(some);
    if (keys.length > 0 && refresh) keys = await refresh().then(() => catalog.unknownObjects(some));
    const unknown = new Set(keys);
    const limit = pLimit(PARALLEL_SEGMENTS);
    const suspects = some.filter(({ key }) => unknown.has(key));
    // One of Varve's may have been deleted and forgotten since the listing.
    const areThere = await Promise.all(suspects.map(async ({ id, key }) => id < 0 || limit(isStored, store, key)));
    for (const [index, { key, sizeBytes }] of suspects.entries()) {
      if (areThere[index]) yield { type: 'unknown', key, sizeBytes };
    }
  }
}

/** Yields nothing, in place of a finding, after each step. */
export async function* checkSegments(
  parts: VerifyParts,
  { deep = false, beforeId }: VerifyRequest & { beforeId: number },
  totals: Totals,
): AsyncGenerator<Finding | undefined> {
  const listing = new SegmentListing(parts.store);
  const checker = new SegmentCheck(parts);
  const limit = pLimit(PARALLEL_SEGMENTS);
  const isDeep = ({ local }: ExpectedSegment): boolean => (deep === 'local' ? local : deep);
  for (
    let fromId = 0, page;
    (page = await parts.catalog.liveSegments([fromId, beforeId], SEGMENTS_PER_PAGE)).length > 0;
  ) {
    fromId = page.at(-1)!.id + 1;
    const sizes = new Map<string | null, number | undefined>(page.map(({ key }) => [key, undefined]));
    for await (const objects of listing.before(fromId)) {
      for (const { key, sizeBytes } of objects) if (sizes.has(key)) sizes.set(key, sizeBytes);
      yield* unknownAmong(
        parts,
        objects.filter(({ key }) => !sizes.has(key)),
      );
    }
    for (const step of stepsOf(page, isDeep)) {
      const toCheck = step.filter((each) => each.local || isDeep(each) || sizes.get(each.key) !== each.sizeBytes);
      const checks = toCheck.map((each) => limit(() => checker.check(each, sizes.get(each.key), isDeep(each))));
      const checked = await Promise.all(checks).finally(() => limit.clearQueue());
      const suspects = checked.filter(({ object, file }) => object ?? file);
      if (suspects.length > 0) await parts.refresh?.();
      for (const suspect of suspects) yield* await checker.confirm(suspect);
      totals.segments += step.length;
      for (const { sizeBytes } of step) totals.sizeBytes += sizeBytes;
      yield;
    }
  }
  for await (const objects of listing.before()) yield* unknownAmong(parts, objects);
}
