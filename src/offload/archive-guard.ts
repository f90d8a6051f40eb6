import type { Catalog } from '../catalog/catalog.ts';
import { segmentName } from '../storage/segment/format.ts';
import { VarveError } from '../system/errors.ts';
import type { ObjectStore } from './object-store.ts';

export const MANIFESTS = 'manifests';

/**
 * Fails unless the archive ends where the catalog says it does. Nothing is published, evicted or deleted without this,
 * so a copy of a data directory cannot harm what the original has stored.
 */
export async function checkArchive(store: ObjectStore, catalog: Catalog, description: string): Promise<void> {
  const { sequence, manifestKey } = await catalog.archiveProgress();
  const listings = [sequence, sequence + 1].map((each) => store.list(`${MANIFESTS}/${segmentName(each)}-`));
  const keys = (await Promise.all(listings)).flat().map(({ key }) => key);
  if (keys.length === 0) await store.check();
  if (manifestKey !== undefined && !keys.includes(manifestKey)) {
    throw new VarveError(
      'missing',
      `The archive ${description} lacks ${manifestKey}, which this broker stored there. ` +
        'Check the endpoint or the mount, and that nothing else deletes from the archive.',
    );
  }
  const [foreign] = await catalog.unknownManifests(keys);
  if (foreign === undefined) return;
  throw new VarveError(
    'usage',
    `The archive ${description} holds another broker's data: this one did not write ${foreign}. ` +
      "Use that broker's own --data-dir, not a new one or a copy, or give a new broker an unused --archive.",
  );
}
