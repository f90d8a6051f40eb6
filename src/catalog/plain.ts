// What queries share with the thread that serves clients, which does not load the query builder.

/** Keeps a statement under the databases' limits on parameters. */
const ROWS_PER_STATEMENT = 500;

export function* chunks<T>(rows: T[]): Generator<T[]> {
  for (let at = 0; at < rows.length; at += ROWS_PER_STATEMENT) yield rows.slice(at, at + ROWS_PER_STATEMENT);
}

/** Kafka refuses two names that differ only in `.` and `_`, because their metrics would clash. */
export function foldName(name: string): string {
  return name.replaceAll('.', '_');
}

/** The `level` of a segment that takes no further part in merging. */
export const SETTLED = -1;
