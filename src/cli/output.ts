export { formatCount, formatSize } from '../system/format.ts';

/** Resolves once standard output has taken it, so that a slow reader slows the writer. */
export function print(output: string | Buffer): Promise<void> {
  return new Promise((resolve, reject) => process.stdout.write(output, (error) => (error ? reject(error) : resolve())));
}
