import type { ColumnDefinitionBuilder, CreateTableBuilder, Generated, Kysely, RawBuilder } from 'kysely';
import { VarveError } from '../system/errors.ts';
import type { ClusterTables } from './cluster-rows.ts';
import { isPostgres, sql } from './kysely.ts';
import type { AbortedRange, EpochStart, Extent, PartitionId, ProducerRow, Usage } from './rows.ts';

/** Flags are 0 or 1 and structures are JSON text, so that the same queries suit SQLite and PostgreSQL. */
export interface Tables extends ClusterTables {
  meta: { name: string; value: string };
  topics: {
    id: string;
    name: string;
    foldedName: string;
    partitionCount: number;
    configs: string;
    namespace: string | null;
  };
  /** Of each namespace that has topics. */
  usage: Usage & { name: string };
  deletedTopics: { id: string };
  configs: { kind: string; name: string; body: string };
  partitions: PartitionId & { startOffset: number; endOffset: number; cleaning: string | null };
  producers: Omit<ProducerRow, 'batches'> & { batches: string };
  aborted: AbortedRange;
  epochs: EpochStart;
  segments: {
    id: number;
    sizeBytes: number;
    writtenAtMs: number;
    pinned: number;
    local: number;
    published: number;
    key: string | null;
    /** The size of the extents that it still holds. */
    liveBytes: number;
    /** When it was first seen to hold bytes that no extent needs, or `WHOLE`, or `UNDATED`. */
    holedAtMs: number;
    level: number;
    run: number;
    /** `SEALED`, `REWRITTEN` or `PASSING`. */
    origin: number;
    /** For how long its oldest record had waited when it was sealed. */
    waitedMs: number;
  };
  extents: Extent;
  /** `owner` is the epoch of the gateway that is still to commit the key, or 0. */
  uploads: { key: string; owner: Generated<number> };
  changes: { number: number; body: string };
  manifests: {
    sequence: number;
    lastChange: number;
    hash: string;
    key: string | null;
    base: number;
    /** Where the newest checkpoint starts, whole or not. */
    checkpointStart: number;
  };
  /** Keys to delete, with the change that says so and when that was published, or -1. */
  garbage: { key: string; change: number; publishedAtMs: number };
  /** The manifests' changes from which a read-only broker is about to start over. */
  staged: { number: number; body: string };
  /** The keys that a move has written to the new archive, or has begun to. */
  copies: { key: string; state: 'begun' | 'whole' | 'damaged' | 'lacking'; sizeBytes: number };
}

export type Database = Kysely<Tables>;

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();

export interface Column {
  name: string;
  isText: boolean;
  isOptional: boolean;
  isBytes: boolean;
}

/** Columns are written `name` for a number, `name:bytes`, `name:text`, and `name:text?` where null is allowed. */
export function parseColumns(columns: string): Column[] {
  const parts = columns.match(/\S+/g)?.map((each) => each.split(':')) ?? [];
  return parts.map(([name, type]) => ({
    name: name!,
    isText: type?.startsWith('text') ?? false,
    isOptional: type === 'text?',
    isBytes: type === 'bytes',
  }));
}

async function addNumber(db: Database, table: string, name: string, preset: number): Promise<void> {
  await db.schema
    .alterTable(table)
    .addColumn(name, 'bigint', (column) => column.notNull().defaultTo(preset))
    .execute();
}

/** Text sorts by its bytes in both databases. */
function typeOf(db: Database, { isText, isBytes }: Column): RawBuilder<unknown> {
  const [text, bytes] = isPostgres(db) ? ['text collate "C"', 'bytea'] : ['text', 'blob'];
  return sql.raw(isText ? text : isBytes ? bytes : 'bigint');
}

async function createTable(db: Database, name: string, key: string, rest = ''): Promise<void> {
  let table: CreateTableBuilder<string, string> = db.schema.createTable(name);
  for (const column of parseColumns(`${key} ${rest}`)) {
    table = table.addColumn(column.name, typeOf(db, column), column.isOptional ? undefined : required);
  }
  const keyColumns = parseColumns(key).map((column) => column.name);
  await table
    .addPrimaryKeyConstraint(`${name}Key`, keyColumns)
    .modifyEnd(sql.raw(isPostgres(db) ? '' : 'without rowid'))
    .execute();
}

/** One machine leaves them empty. */
async function createClusterTables(db: Database): Promise<void> {
  await createTable(db, 'gateways', 'epoch', 'nodeId host:text port state:text heir sealedPosition');
  await createTable(db, 'fences', 'epoch');
  await createTable(db, 'pulses', 'epoch', 'beat seen done horizonMs report:text');
  await createTable(db, 'slots', 'id', 'topicId:text partition owner target leaderEpoch');
  await createTable(db, 'journal', 'epoch position', 'frame:bytes');
  // Compressing a frame takes longer than writing it.
  if (isPostgres(db)) await sql`alter table journal alter frame set storage external`.execute(db);
  await createTable(db, 'notices', 'number', 'body:text');
  await addNumber(db, 'uploads', 'owner', 0);
}

/** One that was not stored yet is made again, in the new format. */
async function dropPendingManifest(db: Database): Promise<void> {
  await db.deleteFrom('manifests').where('key', 'is', null).execute();
}

/** Format version N is the result of the first N of these. Never edit one that has been released. */
const MIGRATIONS: ((db: Database) => Promise<void>)[] = [
  async (db) => {
    const partition = 'topicId:text partition';
    await createTable(db, 'meta', 'name:text', 'value:text');
    await createTable(db, 'topics', 'id:text', 'name:text foldedName:text partitionCount configs:text');
    await createTable(db, 'deletedTopics', 'id:text');
    await createTable(db, 'configs', 'kind:text name:text', 'body:text');
    await createTable(db, 'partitions', partition, 'startOffset endOffset cleaning:text?');
    const producer = 'epoch writtenAtMs transactionStart coordinatorEpoch batches:text';
    await createTable(db, 'producers', `${partition} producerId`, producer);
    await createTable(db, 'aborted', `${partition} markerOffset`, 'producerId firstOffset stableOffset');
    await createTable(db, 'segments', 'id', 'sizeBytes writtenAtMs pinned local published key:text?');
    const extent = 'baseOffset maxTimestamp segmentId position sizeBytes indexPosition indexBytes';
    await createTable(db, 'extents', `${partition} endOffset`, extent);
    await createTable(db, 'uploads', 'key:text');
    await createTable(db, 'changes', 'number', 'body:text');
    await createTable(db, 'manifests', 'sequence', 'lastChange hash:text key:text?');
    await db.schema.createIndex('topicsByName').unique().on('topics').column('foldedName').execute();
    await db.schema.createIndex('topicsInOrder').on('topics').column('name').execute();
    await db.schema.createIndex('producersByAge').on('producers').column('writtenAtMs').execute();
    await db.schema.createIndex('extentsBySegment').on('extents').column('segmentId').execute();
    const states = ['published', 'local', 'pinned', 'id', 'sizeBytes'];
    await db.schema.createIndex('segmentsByState').on('segments').columns(states).execute();
  },
  async (db) => {
    await createTable(db, 'epochs', 'topicId:text partition startOffset', 'epoch');
    const byStart = db.schema.createIndex('openTransactions').on('producers').column('transactionStart');
    await byStart.where('transactionStart', '>=', 0).execute();
    await createClusterTables(db);
    await createTable(db, 'staged', 'number', 'body:text');
    await createTable(db, 'copies', 'key:text', 'state:text sizeBytes');
    await createTable(db, 'garbage', 'key:text', 'change publishedAtMs');
    await db.schema.createIndex('garbageByAge').on('garbage').column('publishedAtMs').execute();
    for (const name of ['base', 'checkpointStart']) await addNumber(db, 'manifests', name, 1);
    await dropPendingManifest(db);
    await addNumber(db, 'segments', 'liveBytes', 0);
    await addNumber(db, 'segments', 'holedAtMs', -1);
    for (const name of ['level', 'run', 'origin', 'waitedMs']) await addNumber(db, 'segments', name, 0);
    const sum = (bytes: string): RawBuilder<number> =>
      sql`(select coalesce(sum(${sql.raw(bytes)}), 0) from extents where "segmentId" = segments.id)`;
    // A whole segment is its extents, 60 bytes of directory for each, and a footer.
    const isWhole = sql`"sizeBytes" = 24 + ${sum('extents."sizeBytes" + "indexBytes" + 60')}`;
    const holedAtMs = sql<number>`case when ${isWhole} then -1 else 0 end`;
    await db
      .updateTable('segments')
      .set({ liveBytes: sum('extents."sizeBytes"'), holedAtMs, level: sql`-pinned`, run: sql`id` })
      .execute();
    await db.schema.createIndex('segmentsByLiveBytes').on('segments').columns(['liveBytes', 'published']).execute();
    await db.schema.createIndex('segmentsByLevel').on('segments').columns(['level', 'run']).execute();
    await db.schema.createIndex('segmentsByHoles').on('segments').column('holedAtMs').execute();
  },
  async (db) => {
    const namespace = typeOf(db, parseColumns('namespace:text?')[0]!);
    await db.schema.alterTable('topics').addColumn('namespace', namespace).execute();
    await db.schema.alterTable('gateways').addColumn('listeners', 'text').execute();
    await createTable(db, 'usage', 'name:text', 'topicCount partitionCount sizeBytes');
    // It holds all that a listing tells, which then reads no rows.
    await db.schema.dropIndex('topicsInOrder').execute();
    await db.schema.createIndex('topicsInOrder').on('topics').columns(['name', 'partitionCount', 'id']).execute();
    await dropPendingManifest(db);
  },
];

export const CATALOG_VERSION = MIGRATIONS.length;

export function refuseNewer(fromVersion: number): void {
  if (fromVersion > CATALOG_VERSION) {
    throw new VarveError(
      'usage',
      `The catalog has format ${fromVersion}, and this Varve reads up to ${CATALOG_VERSION}. Run a newer Varve.`,
    );
  }
}

export async function migrate(db: Database, fromVersion: number): Promise<void> {
  refuseNewer(fromVersion);
  for (const step of MIGRATIONS.slice(fromVersion)) await step(db);
}
