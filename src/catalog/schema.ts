import type { ColumnDefinitionBuilder, CreateTableBuilder, Kysely } from 'kysely';
import { VarveError } from '../system/errors.ts';
import { sql } from './kysely.ts';
import type { AbortedRange, Extent, PartitionId, ProducerRow } from './rows.ts';

/** Flags are 0 or 1 and structures are JSON text, so that the same queries suit SQLite and PostgreSQL. */
export interface Tables {
  meta: { name: string; value: string };
  topics: { id: string; name: string; foldedName: string; partitionCount: number; configs: string };
  deletedTopics: { id: string };
  configs: { kind: string; name: string; body: string };
  partitions: PartitionId & { startOffset: number; endOffset: number; cleaning: string | null };
  producers: Omit<ProducerRow, 'batches'> & { batches: string };
  aborted: AbortedRange;
  segments: {
    id: number;
    sizeBytes: number;
    writtenAtMs: number;
    pinned: number;
    local: number;
    published: number;
    key: string | null;
  };
  extents: Extent;
  uploads: { key: string };
  changes: { number: number; body: string };
  manifests: { sequence: number; lastChange: number; hash: string; key: string | null };
}

export type Database = Kysely<Tables>;

const required = (column: ColumnDefinitionBuilder): ColumnDefinitionBuilder => column.notNull();

/** Columns are written `name` for a number, `name:text`, and `name:text?` where null is allowed. */
async function createTable(db: Database, name: string, key: string, rest = ''): Promise<void> {
  const parse = (columns: string): string[][] => columns.match(/\S+/g)?.map((each) => each.split(':')) ?? [];
  let table: CreateTableBuilder<string, string> = db.schema.createTable(name);
  for (const [column, type] of parse(`${key} ${rest}`)) {
    table = table.addColumn(column!, type ? 'text' : 'bigint', type === 'text?' ? undefined : required);
  }
  const keyColumns = parse(key).map(([column]) => column!);
  await table
    .addPrimaryKeyConstraint(`${name}Key`, keyColumns)
    .modifyEnd(sql`without rowid`)
    .execute();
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
];

export const CATALOG_VERSION = MIGRATIONS.length;

export async function migrate(db: Database, fromVersion: number): Promise<void> {
  if (fromVersion > CATALOG_VERSION) {
    throw new VarveError(
      'usage',
      `The catalog has format ${fromVersion}, and this Varve reads up to ${CATALOG_VERSION}. Run a newer Varve.`,
    );
  }
  for (const step of MIGRATIONS.slice(fromVersion)) await step(db);
}
