// Builds a catalog from manifests.
import { VarveError } from '../../system/errors.ts';
import { applyChanges, recordChange } from '../apply.ts';
import { isPostgres, sql } from '../kysely.ts';
import { weigh } from '../manifest-format.ts';
import { brokerState, readMeta, writeMeta } from '../meta.ts';
import type { BrokerState, ReadManifest, StoredArchive } from '../rows.ts';
import type { Database } from '../schema.ts';
import { chunks } from '../statements.ts';
import { indexExtents, quoted, TABLE_NAMES } from '../tables.ts';

/** How far each claim moves these on: beyond whatever a writer can have used after its last manifest. */
const LEADER_EPOCHS_PER_CLAIM = 2 ** 16;
const PRODUCER_IDS_PER_CLAIM = 2 ** 32;

/** A restore on which no gateway has run can be done again. */
export async function refuseIfJoined(db: Database): Promise<void> {
  if ((await readMeta(db, 'lastEpoch')) === 0) return;
  const cure = 'A restore never overwrites one: create a new database, and name it in --catalog.';
  throw new VarveError('usage', `That database holds a cluster's catalog. ${cure}`);
}

/** Empties the catalog, and marks it as one on which no broker starts. */
export async function startRestore(db: Database): Promise<void> {
  await refuseIfJoined(db);
  for (const table of [...TABLE_NAMES, 'meta', 'deletedTopics', 'uploads', 'changes', 'manifests'] as const) {
    await db.deleteFrom(table).execute();
  }
  await indexExtents(db, true);
  await brokerState(db);
  await writeMeta(db, { restore: 'unfinished' });
}

/** Takes in the manifest that follows the catalog's newest. */
export async function applyManifest(db: Database, manifest: ReadManifest): Promise<void> {
  const { clusterId, claim, sequence, base, key, hash, changes, textBytes } = manifest;
  await applyChanges(db, changes);
  await db
    .insertInto('manifests')
    .values({ sequence, lastChange: 0, hash, key, base, checkpointStart: base })
    .execute();
  await writeMeta(db, { clusterId, claim, weights: weigh(await readMeta(db, 'weights'), changes, textBytes) });
}

export interface Takeover {
  archive: StoredArchive;
  claim: number;
  claimKey: string;
  restore: 'clean' | 'unclean';
  /** The chain's manifests that were not read: older ones, and repeats. They are deleted in their turn. */
  otherKeys: string[];
}

/** Makes the catalog the archive's writer. */
export async function finishRestore(db: Database, { otherKeys, ...taken }: Takeover): Promise<BrokerState> {
  const before = await brokerState(db);
  const steps = taken.claim - before.claim;
  await recordChange(db, {
    type: 'restored',
    leaderEpoch: before.leaderEpoch + steps * LEADER_EPOCHS_PER_CLAIM,
    nextProducerId: before.nextProducerId + steps * PRODUCER_IDS_PER_CLAIM,
  });
  for (const keys of chunks(otherKeys))
    await db
      .insertInto('uploads')
      .values(keys.map((key) => ({ key })))
      .execute();
  await writeMeta(db, taken);
  // The planner would otherwise take the tables for empty until autovacuum comes by.
  if (isPostgres(db)) await sql.raw(`analyze ${quoted(TABLE_NAMES)}`).execute(db);
  return brokerState(db);
}

export interface PartitionRange {
  topicId: string;
  partition: number;
  startOffset: number;
  endOffset: number;
}

/** One row for each partition of these topics that has had a record. */
export function partitionRanges(db: Database, topicIds: string[]): Promise<PartitionRange[]> {
  const ranges = db.selectFrom('partitions').select(['topicId', 'partition', 'startOffset', 'endOffset']);
  return ranges.where('topicId', 'in', topicIds).execute();
}
