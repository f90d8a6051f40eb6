export { formatCount, formatSize } from '../system/format.ts';

/** Resolves once standard output has taken it, so that a slow reader slows the writer. */
export function print(output: string | Buffer): Promise<void> {
  return new Promise((resolve, reject) => process.stdout.write(output, (error) => (error ? reject(error) : resolve())));
}

/** Columns as wide as their widest cell. The first row is the heading. */
export function formatTable(rows: string[][]): string {
  const widths = rows[0]!.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]!.length), 0));
  const padded = rows.map((row) => row.map((cell, column) => cell.padEnd(widths[column]!)));
  return padded.map((row) => `${row.join('  ').trimEnd()}\n`).join('');
}

export function formatJsonLines(items: object[]): string {
  return items.map((item) => `${JSON.stringify(item)}\n`).join('');
}
