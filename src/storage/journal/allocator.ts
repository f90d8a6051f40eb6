import { alignUp, isDiskFull, zeros, type DiskFile } from '../../system/disk.ts';
import { HEADER_BYTES } from './format.ts';
import type { Journal } from './journal.ts';

/** What producers leave allocated for the internal topics, and the step on a disk that is nearly full. */
export const MIN_AHEAD_BYTES = 256 * 1024;
const MAX_AHEAD_BYTES = 32 * 1024 * 1024;
/** A flush may have to wait for one such write, so the larger is only for keeping up with a flood. */
const CALM_STEP_BYTES = 256 * 1024;
const MAX_STEP_BYTES = 4 * 1024 * 1024;

interface Room {
  hasRoomFor(sizeBytes: number): Promise<boolean>;
  claim(sizeBytes: number): Promise<boolean>;
}

/**
 * Writes zeros ahead of a run's first lap, so that a flush never needs a new block and a full disk cannot fail it.
 * Allocating the whole file would make every start slow.
 */
export class Allocator {
  /** Whether blocks are needed that the disk does not have. */
  isStuck = false;
  /** Called when it has allocated more, and when it gets stuck. */
  onChange: () => void = () => {};
  readonly #journal: Journal;
  readonly #file: DiskFile;
  readonly #room: Room;
  /** A run starts at the start of the ring. */
  readonly #start: number;
  #allocatedBytes = 0;
  #wantedBytes = MIN_AHEAD_BYTES;
  /** Up to this position, enough lies ahead. */
  #calmEnd = 0;
  #growth = Promise.resolve();
  #isGrowing = false;
  #isStopped = false;

  /** `file` is a handle of its own, since the system reports a failed sync only once to each. */
  constructor(journal: Journal, file: DiskFile, room: Room) {
    this.#journal = journal;
    this.#file = file;
    this.#room = room;
    this.#start = journal.end;
  }

  /** Whether frames may reach this position. If they may not, or soon may not, it allocates more. */
  covers(position: number): boolean {
    if (position <= this.#calmEnd) return true;
    this.#wantedBytes = Math.max(this.#wantedBytes, position - this.#start);
    void this.grow();
    return position - this.#start <= this.#allocatedBytes;
  }

  /** Never fails: a full disk leaves it stuck, and any other fault fails the journal. */
  grow(): Promise<void> {
    return this.#isGrowing ? this.#growth : (this.#growth = this.#growAll());
  }

  async stop(): Promise<void> {
    this.#isStopped = true;
    await this.#growth;
  }

  async #growAll(): Promise<void> {
    this.#isGrowing = true;
    try {
      while (!this.#isStopped && !this.#journal.failure && this.#start + this.#wantedBytes > this.#calmEnd) {
        const sizeBytes = await this.#nextStep();
        if (sizeBytes === 0) return this.#noteStuck();
        await this.#file.write(zeros(sizeBytes), HEADER_BYTES + this.#allocatedBytes);
        this.#advance(sizeBytes);
      }
    } catch (error) {
      if (isDiskFull(error)) return this.#noteStuck();
      this.#journal.fail(error);
      this.onChange();
    } finally {
      this.#isGrowing = false;
    }
  }

  async #nextStep(): Promise<number> {
    const leftBytes = this.#journal.ring.length - this.#allocatedBytes;
    const behindBytes = this.#wantedBytes - Math.max(this.#calmEnd - this.#start, 0);
    const sizeBytes = Math.min(leftBytes, MAX_STEP_BYTES, Math.max(alignUp(2 * behindBytes), CALM_STEP_BYTES));
    if (await this.#room.hasRoomFor(sizeBytes)) return sizeBytes;
    const leastBytes = Math.min(leftBytes, MIN_AHEAD_BYTES);
    const isUrgent = this.#wantedBytes + MIN_AHEAD_BYTES > this.#allocatedBytes;
    return isUrgent && (await this.#room.claim(leastBytes)) ? leastBytes : 0;
  }

  #advance(sizeBytes: number): void {
    const allocatedBytes = (this.#allocatedBytes += sizeBytes);
    const calmBytes = Math.max(allocatedBytes / 2, allocatedBytes - MAX_AHEAD_BYTES);
    this.#calmEnd = allocatedBytes === this.#journal.ring.length ? Infinity : this.#start + calmBytes;
    this.isStuck = false;
    this.onChange();
  }

  #noteStuck(): void {
    if (this.isStuck || this.#wantedBytes <= this.#allocatedBytes) return;
    this.isStuck = true;
    this.onChange();
  }
}
