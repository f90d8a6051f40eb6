// Where `produce` reads from.
import { closeSync, createReadStream, fstatSync, open } from 'node:fs';
import { Socket } from 'node:net';
import type { Readable } from 'node:stream';
import { promisify } from 'node:util';
import { systemCode } from '../../system/errors.ts';
import { refuse } from '../refuse.ts';

const READ_BYTES = 256 * 1024;
const STANDARD_INPUT = 0;

export interface Input {
  stream: Readable;
  /** How much of it is read, from 0 to 1. Only a plain file has this, and never keeps its reader waiting. */
  fractionRead?: () => number;
}

function standardInput(): Input {
  // Node would take a folder for an empty input.
  if (fstatSync(STANDARD_INPUT).isDirectory()) refuse('Standard input is a folder. Name a file in it.');
  return { stream: process.stdin };
}

export async function openInput(path: string | undefined): Promise<Input> {
  if (path === undefined || path === '-' || path === '/dev/stdin') return standardInput();
  const cure = 'Check the path, or leave it out to read standard input.';
  const fd = await promisify(open)(path, 'r').catch((error) =>
    refuse(`Cannot read "${path}" (${systemCode(error)}). ${cure}`),
  );
  const stats = fstatSync(fd);
  if (stats.isDirectory()) {
    closeSync(fd);
    refuse(`"${path}" is a folder. ${cure}`);
  }
  // Read as a file, a named pipe would block a thread that nothing can stop, and the exit with it.
  if (stats.isFIFO()) return { stream: new Socket({ fd, readable: true, writable: false }) };
  const stream = createReadStream(path, { fd, highWaterMark: READ_BYTES });
  return stats.isFile() ? { stream, fractionRead: () => stream.bytesRead / stats.size } : { stream };
}
