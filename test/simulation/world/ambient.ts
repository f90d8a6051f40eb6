// What the broker takes from Node itself instead of a port. It is replaced while a seed runs.
import crypto from 'node:crypto';
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import zlib from 'node:zlib';
import type { Dice } from './dice.ts';
import type { Scheduler } from './scheduler.ts';

/** A real one reserves gigabytes of addresses, to give an alignment that a disk in memory does not need. */
class PlainMemory {
  readonly buffer: SharedArrayBuffer;

  constructor({ initial }: { initial: number }) {
    this.buffer = new SharedArrayBuffer(initial * 65536);
  }
}

/** The real one ends when its thread does. */
function gunzipHere(bytes: Buffer, options: zlib.ZlibOptions, done: (error: unknown, result?: Buffer) => void): void {
  Promise.resolve()
    .then(() => zlib.gunzipSync(bytes, options))
    .then((result) => done(null, result), done);
}

/** Returns what puts the originals back. */
export function replaceAmbient(scheduler: Scheduler, dice: Dice): () => void {
  const replacements: [object, string, unknown][] = [
    [crypto, 'randomBytes', (count: number) => dice.bytes(count)],
    [crypto, 'randomInt', (a: number, b?: number) => (b === undefined ? dice.below(a) : a + dice.below(b - a))],
    [crypto, 'randomUUID', () => dice.bytes(16).toString('hex')],
    [globalThis, 'setImmediate', (action: () => void) => scheduler.after(0, action)],
    [timers, 'setImmediate', () => scheduler.sleep(0)],
    [zlib, 'gunzip', gunzipHere],
    [WebAssembly, 'Memory', PlainMemory],
  ];
  function swap() {
    for (const each of replacements) {
      const [holder, name, value] = each;
      each[2] = holder[name];
      holder[name] = value;
    }
    syncBuiltinESMExports();
  }
  swap();
  return swap;
}
