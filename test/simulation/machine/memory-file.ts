import type { Dice } from '../world/dice.ts';
import type { Database } from './database.ts';

/** A disk writes this much whole or not at all. */
export const SECTOR_BYTES = 512;

/** Without bytes, it sets the file's size to `position`. */
interface Change {
  position: number;
  bytes?: Buffer;
}

function applied(content: Buffer, { position, bytes }: Change): Buffer {
  const sizeBytes = bytes ? Math.max(content.length, position + bytes.length) : position;
  const result = sizeBytes === content.length ? content : Buffer.concat([content], sizeBytes);
  bytes?.copy(result, position);
  return result;
}

function someSectors({ position, bytes }: Change, dice: Dice): Change[] {
  if (!bytes) return [];
  const isPrefix = dice.chance(0.5);
  const cutAt = dice.below(bytes.length);
  const kept: Change[] = [];
  for (let at = 0; at < bytes.length; at += SECTOR_BYTES) {
    const sector = { position: position + at, bytes: bytes.subarray(at, at + SECTOR_BYTES) };
    if (isPrefix ? at < cutAt : dice.chance(0.7)) kept.push(sector);
  }
  return kept;
}

/** A file as programs see it, and as it would be after a loss of power. */
export class MemoryFile {
  content: Buffer = Buffer.alloc(0);
  durable: Buffer = Buffer.alloc(0);
  /** If it is a catalog. SQLite's own files are not simulated: a commit is whole and durable, or absent. */
  database: Database | undefined;
  /** Where the last few writes went, oldest first, but for those of zeros. */
  recentWrites: { start: number; end: number }[] = [];
  #unsynced: Change[] = [];

  change(position: number, source?: Uint8Array): void {
    const change = { position, bytes: source && Buffer.from(source) };
    this.content = applied(this.content, change);
    this.#unsynced.push(change);
    if (source?.subarray(0, 16).some(Boolean))
      this.recentWrites = [...this.recentWrites.slice(-7), { start: position, end: position + source.length }];
  }

  sync(): void {
    this.durable = this.#unsynced.splice(0).reduce(applied, this.durable);
  }

  /** As on Linux, what did not reach the disk can still be read, and no later sync writes it. */
  failSync(dice: Dice): void {
    this.durable = this.#survivor(dice);
    this.#unsynced = [];
  }

  /** What a loss of power leaves: each unsynced write is kept, dropped or torn. */
  afterPowerLoss(dice: Dice): MemoryFile {
    const file = new MemoryFile();
    file.durable = this.#survivor(dice);
    file.content = Buffer.from(file.durable);
    return Object.assign(file, { database: this.database, recentWrites: this.recentWrites });
  }

  /** Flips a bit on the disk itself. Returns what undoes it. */
  rot(dice: Dice, start = 0, end = this.durable.length): () => void {
    const [at, bit] = [start + dice.below(end - start), 1 << dice.below(8)];
    const flip = () => [this.content, this.durable].forEach((bytes) => (bytes[at] ^= bit));
    flip();
    return flip;
  }

  #survivor(dice: Dice): Buffer {
    const kept = this.#unsynced.flatMap((change) => dice.oneOf([[change], [], someSectors(change, dice)]));
    return kept.reduce(applied, Buffer.from(this.durable));
  }
}
