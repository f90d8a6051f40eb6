// Makes sure that the goal of a move is this broker's to fill.
import type { Catalog } from '../../catalog/catalog.ts';
import { chunks } from '../../catalog/plain.ts';
import { VarveError } from '../../system/errors.ts';
import { CLAIMS, listNumbered, MANIFESTS, segmentIdOf, SEGMENTS } from '../object-keys.ts';
import type { ObjectStore } from '../object-store.ts';
import { SegmentListing } from '../verify/listing.ts';
import { newestNote, writeNote } from './notes.ts';
import type { MovePlan } from './plan.ts';

/** Folder stores read the whole folder for each page. */
const KEYS_PER_PAGE = 20_000;
/** Sorts after every key. */
const LAST_KEY = '~';

async function holdsData(store: ObjectStore): Promise<boolean> {
  const listings = await Promise.all([MANIFESTS, SEGMENTS, CLAIMS].map((folder) => store.list(folder, 1)));
  return listings.flat().length > 0;
}

/** Takes an unused archive, or one that this cluster has begun to move to. Its note keeps restores and brokers out. */
export async function reserveTarget(catalog: Catalog, store: ObjectStore, { from, to }: MovePlan): Promise<void> {
  const { clusterId, claim, claimKey } = await catalog.brokerState();
  const note = await newestNote(store);
  const isOurs = note?.state === 'incoming' && note.clusterId === clusterId && note.claim <= claim;
  const isTaken = isOurs
    ? (await listNumbered(store, CLAIMS, claim)).some(({ key }) => key !== claimKey)
    : note !== undefined || (await holdsData(store));
  if (isTaken) {
    const renamed = from.url === to.url ? ' If the same server only has a new address, leave --move-archive out.' : '';
    const cure = `Move to an unused prefix or folder.${renamed}`;
    throw new VarveError('usage', `The archive ${to.description} holds a broker's data already. ${cure}`);
  }
  if (note?.claim !== claim) await writeNote(store, { state: 'incoming', clusterId, claim, otherFlags: from.flags });
}

/** An earlier attempt may have copied segments that have been deleted since. They leave as abandoned uploads do. */
export async function disownLeftovers(catalog: Catalog, store: ObjectStore): Promise<void> {
  for await (const objects of new SegmentListing(store).before()) {
    const segments = objects.map(({ key }) => ({ key, id: segmentIdOf(key) })).filter(({ id }) => id >= 0);
    for (const some of chunks(segments)) {
      for (const key of await catalog.unknownObjects(some)) await catalog.beginUpload(key);
    }
  }
}

/** A move can take days. Has what is no longer there copied again, and returns how much that is. */
export async function auditTarget(catalog: Catalog, store: ObjectStore): Promise<number> {
  let lostCount = 0;
  for (let after = ''; after !== LAST_KEY;) {
    const listed = await store.list('', KEYS_PER_PAGE, after);
    const last = listed.length < KEYS_PER_PAGE ? LAST_KEY : listed.at(-1)!.key;
    lostCount += await catalog.reopenLostCopies({ after, last }, listed);
    after = last;
  }
  return lostCount;
}
