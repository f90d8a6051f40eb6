import {
  closeSync,
  cpSync,
  existsSync,
  ftruncateSync,
  openSync,
  readdirSync,
  readFileSync,
  readSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { temporaryFolder } from './broker.ts';

/** What a crash would leave of an idle broker's data directory. */
export async function crashCopy(t: ExecutionContext, dataDir: string) {
  const copy = await temporaryFolder(t);
  copyDataDir(dataDir, copy);
  return copy;
}

/** Leaves the holes in the journal as holes, which spares writing most of it. */
export function copyDataDir(from: string, to: string) {
  const journal = join(from, 'journal');
  cpSync(from, to, { recursive: true, filter: (path) => path !== journal });
  if (!existsSync(journal)) return;
  const [source, target] = [openSync(journal, 'r'), openSync(join(to, 'journal'), 'w')];
  const [chunk, zeros] = [0, 1].map(() => Buffer.alloc(256 * 1024));
  let at = 0;
  for (let size; (size = readSync(source, chunk, 0, chunk.length, at)) > 0; at += size) {
    if (!chunk.equals(zeros)) writeSync(target, chunk, 0, size, at);
  }
  ftruncateSync(target, at);
  for (const fd of [source, target]) closeSync(fd);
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
