// What is sealed and not yet in the archive.
import { SEALED } from '../apply-extents.ts';
import type { Database } from '../schema.ts';

export interface SealedBacklog {
  segments: number;
  sizeBytes: number;
  /** When the oldest of their records was appended, or null if there are none. */
  sinceMs: number | null;
}

/** The sealed segments that no stored manifest names. Those of a rewrite are only copies. */
export async function sealedBacklog(db: Database): Promise<SealedBacklog> {
  const row = await db
    .selectFrom('segments')
    .where('published', '=', 0)
    .where('origin', '=', SEALED)
    .select(({ fn, eb }) => [
      fn.countAll<number>().as('segments'),
      fn.sum<number | null>('sizeBytes').as('sizeBytes'),
      fn.min<number | null>(eb('writtenAtMs', '-', eb.ref('waitedMs'))).as('sinceMs'),
    ])
    .executeTakeFirstOrThrow();
  return { ...row, sizeBytes: row.sizeBytes ?? 0 };
}
