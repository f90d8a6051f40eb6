import { promisify } from 'node:util';
import { gunzip } from 'node:zlib';
import { z } from 'zod/v3';
import { hashOf, MANIFEST_VERSION } from '../../catalog/manifest-format.ts';
import type { Change, ReadManifest } from '../../catalog/rows.ts';
import { messageOf, VarveError } from '../../system/errors.ts';
import type { NumberedObject } from '../object-keys.ts';
import type { ObjectStore } from '../object-store.ts';
import { isSoundChange } from './check-change.ts';

/** Far above the largest seal, and below the longest string. */
const MAX_TEXT_BYTES = 500 * 1024 * 1024;

const count = z.number().int().nonnegative();
const versioned = z.object({ version: count });
/** The catalog checks each row as it takes it in. The defaults are what format 1 left unsaid. */
const content = z.object({
  clusterId: z.string(),
  claim: count.default(0),
  sequence: count,
  parent: z.string().nullable(),
  base: count.min(1).default(1),
  changes: z.array(z.custom<Change>(isSoundChange)),
});

/** Fails as `damaged` or `missing`, or as `usage` if its format is newer than this build. */
export async function readManifest(store: Pick<ObjectStore, 'get'>, object: NumberedObject): Promise<ReadManifest> {
  const { key, sizeBytes, number, claim } = object;
  const bytes = await store.get(key, 0, sizeBytes);
  try {
    const text = await promisify(gunzip)(bytes, { maxOutputLength: MAX_TEXT_BYTES, chunkSize: 256 * 1024 });
    const json: unknown = JSON.parse(text.toString());
    const { version } = versioned.parse(json);
    if (version > MANIFEST_VERSION) {
      const message = `The manifest ${key} has format ${version}, and this Varve reads up to ${MANIFEST_VERSION}.`;
      throw new VarveError('usage', `${message} Run a newer Varve.`);
    }
    const manifest = content.parse(json);
    if (manifest.sequence !== number || manifest.claim !== claim || manifest.base > number) {
      throw new Error('it belongs under another key');
    }
    return { ...manifest, key, hash: hashOf(text), textBytes: text.length };
  } catch (cause) {
    if (cause instanceof VarveError) throw cause;
    const reason =
      cause instanceof z.ZodError ? `it has no valid ${cause.issues[0]!.path.join('.')}` : messageOf(cause);
    throw new VarveError('damaged', `The manifest ${key} is damaged: ${reason}.`, { cause });
  }
}
