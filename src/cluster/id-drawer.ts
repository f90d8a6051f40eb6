import type { Catalog } from '../catalog/catalog.ts';
import type { Clock } from '../system/clock.ts';

const IDS_AT_ONCE = 32;
/** Ids that are left after this are dropped, since merging takes their order for that of age. */
const FRESH_MS = 1000;

/** Gives rising segment ids. Seals that follow each other closely share a draw, which spares the cluster's lock. */
export function idDrawer(catalog: Pick<Catalog, 'drawSegmentId'>, clock: Clock): () => Promise<number> {
  let stock = { next: 0, end: 0, drawnAtMs: -Infinity };
  return async () => {
    const isFresh = Math.abs(clock.now() - stock.drawnAtMs) < FRESH_MS;
    if (isFresh && stock.next < stock.end) return stock.next++;
    const count = isFresh ? IDS_AT_ONCE : 1;
    const first = await catalog.drawSegmentId(count);
    stock = { next: first + 1, end: first + count, drawnAtMs: clock.now() };
    return first;
  };
}
