// Rebuilds a catalog from an archive's manifests, and makes it the archive's writer.
import type { Catalog } from '../../catalog/catalog.ts';
import type { ReadManifest } from '../../catalog/rows.ts';
import type { Clock } from '../../system/clock.ts';
import { isFailure, messageOf, VarveError } from '../../system/errors.ts';
import { noManifest, type ChosenArchive } from '../archive-location.ts';
import { refuseIfMoving } from '../move/notes.ts';
import { CLAIMS, highestClaim, listNumbered, MANIFESTS, newKey } from '../object-keys.ts';
import type { ObjectStore } from '../object-store.ts';
import { Chain } from './chain.ts';

const CLAIM_VERSION = 1;

export interface RestoreChoices {
  /** Reads everything, and writes nothing to the archive. */
  dryRun?: boolean;
  takeOver?: boolean;
  /** The key of the manifest to end at, if not the newest. */
  manifest?: string;
  onProgress?: (done: number, total: number) => void;
}

export interface Restored {
  /** The last manifest that it took in. */
  manifestKey: string;
  manifestCount: number;
  /** Whether the writer stopped cleanly there, so that nothing is missing. */
  isClosed: boolean;
}

interface Parts {
  catalog: Catalog;
  store: ObjectStore;
  clock: Clock;
  /** Called if there was no clean stop, once the catalog holds the archive and before a broker can start on it. */
  onUnclosed?: () => Promise<void>;
}

/** A manifest that passes its checksum may still hold what no catalog can take. */
export async function applyManifest(catalog: Catalog, manifest: ReadManifest): Promise<void> {
  await catalog.applyManifest(manifest).catch((cause: unknown) => {
    if (isFailure(cause, 'unavailable')) throw cause;
    throw new VarveError('damaged', `The manifest ${manifest.key} cannot be applied. ${messageOf(cause)}`, { cause });
  });
}

async function openChain(store: ObjectStore, { description }: ChosenArchive, choices: RestoreChoices): Promise<Chain> {
  const chain = await Chain.open(store, { headKey: choices.manifest });
  if (!choices.manifest) {
    const override = chain ? `If that is lost, add --manifest ${chain.head.key} to use this one as it is.` : '';
    await refuseIfMoving(store, description, chain?.head.claim ?? 0, override);
  }
  if (!chain) throw noManifest(description);
  if (choices.dryRun || choices.takeOver || (chain.isClosed && !choices.manifest)) return chain;
  throw new VarveError(
    'usage',
    `The broker that wrote ${description} ${choices.manifest ? 'may still be running' : 'is still running, or did not stop cleanly'}. ` +
      'If it is gone for good, add --take-over, which also stops it if it is not. ' +
      'For a drill, use --dry-run or "varve serve --read-only".',
  );
}

/** From this moment the old writer evicts and deletes nothing, so what is read afterwards stays whole. */
export async function writeClaim({ store, clock }: Parts): Promise<{ claim: number; claimKey: string }> {
  const [claims, manifests] = [await listNumbered(store, CLAIMS), await listNumbered(store, MANIFESTS)];
  const claim = Math.max(highestClaim(manifests), claims.at(-1)?.number ?? 0) + 1;
  const claimKey = newKey(CLAIMS, claim, 'json');
  await store.put(claimKey, Buffer.from(JSON.stringify({ version: CLAIM_VERSION, claim, atMs: clock.now() })));
  return { claim, claimKey };
}

/** Returns the keys that it read. */
async function load(catalog: Catalog, chain: Chain, { onProgress }: RestoreChoices): Promise<Set<string>> {
  const keys = new Set<string>();
  await catalog.startRestore();
  for await (const manifest of chain.manifests()) {
    await applyManifest(catalog, manifest);
    keys.add(manifest.key);
    onProgress?.(keys.size, chain.head.sequence - chain.head.base + 1);
  }
  return keys;
}

/** Empties `catalog` first. If it fails or is cut short, no broker starts on that catalog, and it can be run again. */
export async function restore(parts: Parts, archive: ChosenArchive, choices: RestoreChoices = {}): Promise<Restored> {
  const { catalog, store } = parts;
  let chain = await openChain(store, archive, choices);
  const claimed = choices.dryRun ? undefined : await writeClaim(parts);
  let read: Set<string>;
  try {
    if (claimed) chain = await openChain(store, archive, choices);
    read = await load(catalog, chain, choices);
    if (!chain.isClosed) await parts.onUnclosed?.();
  } catch (error) {
    // Nothing was written under it, and left there it would lock the old data directory out.
    if (claimed) await store.delete([claimed.claimKey]).catch(() => {});
    throw error;
  }
  const isClosed = chain.isClosed && !choices.manifest;
  if (claimed) {
    // A writer may have run since without reaching the archive, as the operator or a claim in between suggests.
    const isClean = isClosed && !choices.takeOver && claimed.claim === chain.head.claim + 1;
    const otherKeys = chain.keys.filter((key) => !read.has(key));
    await catalog.finishRestore({
      ...claimed,
      archive: archive.stored,
      restore: isClean ? 'clean' : 'unclean',
      otherKeys,
    });
  }
  return { manifestKey: chain.head.key, manifestCount: read.size, isClosed };
}
