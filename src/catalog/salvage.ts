// Reads a catalog's file without trusting it. All but `isCatalogInUse` take a copy, since opening one changes it.
import Sqlite from 'better-sqlite3';
import { z } from 'zod/v3';
import { messageOf, systemCode } from '../system/errors.ts';
import { REGISTRY_KINDS, type TopicRow } from './rows.ts';

const count = z.number().int().nonnegative();
const json = <Schema extends z.ZodTypeAny>(schema: Schema): z.ZodType<z.output<Schema>, z.ZodTypeDef, unknown> =>
  z
    .string()
    .transform((text): unknown => JSON.parse(text))
    .pipe(schema);
const configs = z.record(z.string());
const namespace = z.preprocess((value) => value ?? undefined, z.string().optional());
const topic = z.object({
  id: z.string().length(22),
  name: z.string(),
  partitionCount: count.min(1),
  namespace,
  configs,
});
const owner = z.object({ kind: z.enum(['group', 'broker', ...REGISTRY_KINDS]), name: z.string() });
const rows = {
  topics: topic.extend({ configs: json(configs) }),
  deletedTopics: z.object({ id: z.string() }),
  configs: owner.extend({ body: json(configs) }),
  // Only those that remove an entry, of which no other table holds a trace.
  changes: z.object({ body: json(owner.extend({ type: z.literal('configs'), configs: z.object({}).strict() })) }),
  partitions: z.object({ topicId: z.string(), partition: count, startOffset: count, endOffset: count }),
  manifests: z.object({ sequence: count, hash: z.string() }),
  meta: z.object({ name: z.string(), value: json(z.unknown()) }),
};

/** The rows that could still be read. */
export type Salvaged = { [Table in keyof typeof rows]: z.output<(typeof rows)[Table]>[] };

/** A connection that may not write asks for the lock, and fails either way, before it has touched a file. */
export function isCatalogInUse(path: string): boolean {
  let sqlite: Sqlite.Database | undefined;
  try {
    sqlite = new Sqlite(path, { readonly: true, timeout: 0 });
    sqlite.pragma('locking_mode = exclusive');
    sqlite.pragma('user_version');
    return false;
  } catch (error) {
    return systemCode(error)?.startsWith('SQLITE_BUSY') ?? false;
  } finally {
    sqlite?.close();
  }
}

/** What is wrong with the file's structure, which SQLite otherwise notices only when a query gets there. */
export function catalogDamage(path: string): string | undefined {
  const sqlite = new Sqlite(path);
  try {
    const verdict = sqlite.pragma('integrity_check(1)', { simple: true }) as string;
    return verdict === 'ok' ? undefined : verdict.split('\n').at(-1);
  } catch (error) {
    if (/^SQLITE_(FULL|CANTOPEN|READONLY|NOMEM)/.test(systemCode(error) ?? '')) throw error;
    return messageOf(error);
  } finally {
    sqlite.close();
  }
}

function parsed<Row>(schema: z.ZodType<Row, z.ZodTypeDef, unknown>, value: unknown): Row[] {
  try {
    return [schema.parse(value)];
  } catch {
    return [];
  }
}

/** Reads from the front up to the damage, and then from the back. */
function readTable<Row>(sqlite: Sqlite.Database, table: string, schema: z.ZodType<Row, z.ZodTypeDef, unknown>): Row[] {
  const found: Row[] = [];
  for (const order of ['', 'order by 1 desc']) {
    try {
      for (const row of sqlite.prepare(`select * from ${table} ${order}`).iterate()) found.push(...parsed(schema, row));
      break;
    } catch (error) {
      if (!(error instanceof Sqlite.SqliteError)) throw error;
    }
  }
  return found;
}

export function salvageRows(path: string): Salvaged {
  const sqlite = new Sqlite(path);
  try {
    // Without this, SQLite reads nothing of a file that is cut short.
    sqlite.unsafeMode(true).pragma('writable_schema = on');
    const tables = Object.entries(rows).map(([name, schema]) => [name, readTable<unknown>(sqlite, name, schema)]);
    return Object.fromEntries(tables) as Salvaged;
  } finally {
    sqlite.close();
  }
}

const TOPIC_CHANGE = '{"type":"topic","topic":';
const MAX_CHANGE_BYTES = 4096;

/** Finds the logged changes of topics in bytes that SQLite cannot read. Those that were unpublished are among them. */
export function carveTopics(bytes: Buffer): TopicRow[] {
  const found: TopicRow[] = [];
  for (let at = -1; (at = bytes.indexOf(TOPIC_CHANGE, at + 1)) >= 0;) {
    const text = bytes.toString('utf8', at + TOPIC_CHANGE.length, at + MAX_CHANGE_BYTES);
    found.push(...parsed(json(topic), text.slice(0, text.indexOf('}}}') + 2)));
  }
  return found;
}
