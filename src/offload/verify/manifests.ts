// Checks the manifests that a restore needs against the hashes in the catalog, which prove their chain as well.
import { createHash } from 'node:crypto';
import { createGunzip } from 'node:zlib';
import pLimit from 'p-limit';
import { isFailure, messageOf, VarveError } from '../../system/errors.ts';
import { listNumbered, MANIFESTS } from '../object-keys.ts';
import type { ObjectStore } from '../object-store.ts';
import { plainFault, type Fault, type Totals, type VerifyParts } from './events.ts';

const MANIFESTS_PER_PAGE = 200;
const PARALLEL_READS = 4;
export const MANIFEST_AT_STAKE = 'A restore needs it.';

async function problemOf(
  store: ObjectStore,
  key: string,
  hash: string,
  sizeBytes?: number,
): Promise<string | undefined> {
  if (sizeBytes === undefined) return 'It is missing.';
  try {
    const text = createGunzip({ chunkSize: 256 * 1024 }).end(await store.get(key, 0, sizeBytes));
    const found = createHash('sha256');
    for await (const chunk of text) found.update(chunk as Buffer);
    return found.digest('hex') === hash ? undefined : 'It is not what was written there.';
  } catch (error) {
    if (isFailure(error, 'missing')) return 'It is missing.';
    if (error instanceof VarveError && error.kind !== 'damaged') throw error;
    return `It is damaged: ${messageOf(error)}.`;
  }
}

export async function* checkManifests(
  { catalog, store }: VerifyParts,
  totals: Totals,
): AsyncGenerator<Fault | undefined> {
  const { newest } = await catalog.archiveProgress();
  if (!newest) return;
  const sizes = new Map((await listNumbered(store, MANIFESTS, newest.base)).map((each) => [each.key, each.sizeBytes]));
  const limit = pLimit(PARALLEL_READS);
  for (let from = 0; from <= newest.sequence;) {
    const needed = await catalog.neededManifests(from, MANIFESTS_PER_PAGE);
    const page = needed.filter(({ sequence }) => sequence <= newest.sequence);
    const problems = await Promise.all(page.map(({ key, hash }) => limit(problemOf, store, key, hash, sizes.get(key))));
    // A checkpoint may have made them needless meanwhile.
    const { base } = (await catalog.archiveProgress()).newest!;
    for (const [index, { sequence, key }] of page.entries()) {
      if (problems[index] && sequence >= base)
        yield plainFault('manifest', key, `${problems[index]} ${MANIFEST_AT_STAKE}`);
    }
    totals.manifests += page.length;
    from = (page.at(-1)?.sequence ?? Infinity) + 1;
    yield;
  }
}
