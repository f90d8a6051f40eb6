// What the catalog stores as JSON or counts on unchecked. It checks the plain columns of each row itself.
import type { Change, TableRows } from '../../catalog/rows.ts';

type Check = (value: unknown) => boolean;

const isCount: Check = (value) => Number.isSafeInteger(value) && (value as number) >= 0;
const isTime: Check = (value) => value === undefined || (Number.isFinite(value) && (value as number) >= 0);
const isTopicId: Check = (value) => typeof value === 'string' && /^[\w-]{22}$/.test(value);
const isPartitionCount: Check = (value) => isCount(value) && (value as number) > 0 && (value as number) < 2 ** 31;
const isConfigs: Check = (value) =>
  !Array.isArray(value) &&
  typeof value === 'object' &&
  value !== null &&
  Object.values(value).every((each) => typeof each === 'string');

const listOf =
  (check: Check): Check =>
  (value) =>
    Array.isArray(value) && value.every(check);
const numbers = (width: number): Check =>
  listOf((row) => Array.isArray(row) && row.length === width && row.every(Number.isFinite));
const asJson =
  (check: Check): Check =>
  (value) =>
    typeof value === 'string' && check(JSON.parse(value));

function fields(checks: Record<string, Check>): Check {
  const all = Object.entries(checks);
  return (value) =>
    typeof value === 'object' &&
    value !== null &&
    all.every(([name, check]) => check((value as Record<string, unknown>)[name]));
}

const isBatches = numbers(4);
const isCleaning = fields({ passes: numbers(2) });
const isSegments = listOf(fields({ id: (id) => isCount(id) && isCount((id as number) + 1) }));
const COUNTERS = { leaderEpoch: isCount, nextProducerId: isCount };

const COLUMNS = new Map<string, Record<string, Check>>([
  ['topics', { id: isTopicId, partitionCount: isPartitionCount, configs: asJson(isConfigs) }],
  ['configs', { body: asJson(isConfigs) }],
  ['producers', { batches: asJson(isBatches) }],
  ['partitions', { cleaning: (value) => value === null || value === undefined || asJson(isCleaning)(value) }],
]);

function areRows(change: unknown): boolean {
  const { table, columns, rows } = change as TableRows;
  if (!Array.isArray(columns) || !listOf(Array.isArray)(rows)) return false;
  return Object.entries(COLUMNS.get(table) ?? {}).every(([name, check]) => {
    const at = columns.indexOf(name);
    return rows.every((row) => check(row[at]));
  });
}

const CHANGES = new Map<Change['type'], Check>([
  ['topic', fields({ topic: fields({ id: isTopicId, partitionCount: isPartitionCount, configs: isConfigs }) })],
  ['configs', fields({ configs: isConfigs })],
  ['producer-ids', fields({ next: isCount })],
  ['leader-epoch', fields({ leaderEpoch: isCount })],
  ['seal', fields({ horizonMs: isTime, segments: isSegments, producers: listOf(fields({ batches: isBatches })) })],
  ['rewrite', fields({ segments: isSegments, cleanings: listOf(isCleaning) })],
  ['trim', fields({ startOffset: isCount })],
  ['checkpoint', fields({ ...COUNTERS, nextSegmentId: isCount, horizonMs: isTime })],
  ['restored', fields(COUNTERS)],
  ['rows', areRows],
]);

/** A type that it does not know passes, for the catalog to name. It throws on a column that holds no JSON. */
export function isSoundChange(change: Partial<Change> | null): boolean {
  return typeof change?.type === 'string' && (CHANGES.get(change.type)?.(change) ?? true);
}
