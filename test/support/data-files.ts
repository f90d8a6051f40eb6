import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { temporaryFolder } from './broker.ts';

/** What a crash would leave of an idle broker's data directory. */
export async function crashCopy(t: ExecutionContext, dataDir: string) {
  const copy = await temporaryFolder(t);
  cpSync(dataDir, copy, { recursive: true });
  return copy;
}

export function filesIn(...folder: string[]) {
  return readdirSync(join(...folder))
    .sort()
    .map((name) => join(...folder, name));
}

/** Flips one bit, at a position or inside the first place that holds a text. */
export function flipBit(path: string, where: number | string) {
  const bytes = readFileSync(path);
  const position = typeof where === 'number' ? where : bytes.indexOf(where);
  if (position < 0) throw new Error(`${path} does not hold ${where}`);
  bytes[position] ^= 1;
  writeFileSync(path, bytes);
}
