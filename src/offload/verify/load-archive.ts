// Loads a catalog from as much of an archive's manifests as can be used, and names those that cannot.
import type { Catalog } from '../../catalog/catalog.ts';
import type { ReadManifest } from '../../catalog/rows.ts';
import { isLoss } from '../../system/errors.ts';
import { highestClaim, keyPrefix, listNumbered, MANIFESTS, type NumberedObject } from '../object-keys.ts';
import type { ObjectStore } from '../object-store.ts';
import { Chain } from '../restore/chain.ts';
import { readManifest } from '../restore/read-manifest.ts';
import { applyManifest } from '../restore/restore.ts';
import { plainFault, type Fault } from './events.ts';
import { MANIFEST_AT_STAKE } from './manifests.ts';

export interface LoadedArchive {
  /** Nothing if no manifest can be used. */
  chain: Chain | undefined;
  faults: Fault[];
}

interface Parts {
  catalog: Catalog;
  store: ObjectStore;
  onManifest?: (manifest: ReadManifest, chain: Chain) => void;
}

function fault(name: string, problem: string): Fault {
  return plainFault('manifest', name, `${problem} ${MANIFEST_AT_STAKE}`);
}

/** Walks back from the newest manifest to the newest one whose chain is whole. */
async function survey(store: ObjectStore): Promise<{ headKey?: string; faults: Fault[] }> {
  const objects = await listNumbered(store, MANIFESTS);
  const claim = highestClaim(objects);
  const faults: Fault[] = [];
  let head: ReadManifest | undefined;
  let child: ReadManifest | undefined;
  let sequence = objects.findLast((each) => each.claim === claim)?.number ?? 0;
  for (; sequence >= (head?.base ?? 1); sequence--) {
    const same: NumberedObject[] = [];
    while ((objects.at(-1)?.number ?? 0) >= sequence) same.push(objects.pop()!);
    const read: ReadManifest[] = [];
    const damaged: Fault[] = [];
    for (const object of same.filter(({ number }) => number === sequence)) {
      try {
        read.push(await readManifest(store, object));
      } catch (error) {
        if (!isLoss(error)) throw error;
        damaged.push(fault(object.key, error.message.replace(`The manifest ${object.key}`, 'It')));
      }
    }
    const next = read.find(({ hash }) => !child || child.parent === hash);
    if (!next && damaged.length > 0) faults.push(...damaged);
    else if (!next)
      faults.push(
        fault(keyPrefix(MANIFESTS, sequence), read[0] ? 'The next does not follow from it.' : 'It is missing.'),
      );
    head = next && (head ?? next);
    child = next;
    // What lies before all that is listed was deleted after a checkpoint.
    if (!next && objects.length === 0) break;
  }
  return { headKey: head?.key, faults: faults.reverse() };
}

async function load({ catalog, onManifest }: Parts, chain: Chain | undefined): Promise<Chain | undefined> {
  await catalog.startRestore();
  for await (const manifest of chain?.manifests() ?? []) {
    await applyManifest(catalog, manifest);
    onManifest?.(manifest, chain!);
  }
  return chain;
}

/** Empties the catalog first. It writes nothing to the archive. */
export async function loadArchive(parts: Parts): Promise<LoadedArchive> {
  try {
    return { chain: await load(parts, await Chain.open(parts.store)), faults: [] };
  } catch (error) {
    if (!isLoss(error)) throw error;
  }
  const { headKey, faults } = await survey(parts.store);
  return { chain: await load(parts, headKey ? await Chain.open(parts.store, { headKey }) : undefined), faults };
}

/** Takes in what a writer has published since. */
export async function catchUp(parts: Parts): Promise<void> {
  const { catalog, store } = parts;
  const { newest } = await catalog.archiveProgress();
  try {
    const chain = newest && (await Chain.open(store, { from: newest.sequence + 1 }));
    for await (const manifest of chain?.manifests(newest) ?? []) await applyManifest(catalog, manifest);
  } catch (error) {
    if (!isLoss(error)) throw error;
    await loadArchive(parts);
  }
}
