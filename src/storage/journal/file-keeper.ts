import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { Clock } from '../../system/clock.ts';
import { DISK_BLOCK_BYTES } from '../../system/disk.ts';
import { MIN_AHEAD_BYTES, type Allocator } from './allocator.ts';
import { Confirmer } from './confirmer.ts';
import type { Journal } from './journal.ts';

/** More than a frame adds to its batch, in headers and padding. */
const FRAME_BYTES = 2 * DISK_BLOCK_BYTES;

interface Parts {
  journal: Journal;
  allocator: Allocator;
  room: { explain(): string };
  clock: Clock;
}

/** What a journal needs only if it is a file: blocks ahead of its frames, and an empty frame after the last. */
export class FileKeeper {
  /** Called when it has added a frame or blocks, or cannot get any. */
  onChange: () => void = () => {};
  readonly #parts: Parts;
  readonly #confirmer: Confirmer;

  constructor(parts: Parts) {
    const { journal, allocator, clock } = (this.#parts = parts);
    allocator.onChange = () => this.onChange();
    this.#confirmer = new Confirmer(journal, clock, () => {
      if (!allocator.covers(journal.end + DISK_BLOCK_BYTES)) return;
      journal.confirm();
      this.onChange();
    });
  }

  /** Whether a batch may be appended now. It throws if a producer's would wait in vain. */
  admits(batchBytes: number, isOwn: boolean): boolean {
    const { journal, allocator, room } = this.#parts;
    if (allocator.covers(journal.end + batchBytes + (isOwn ? FRAME_BYTES : MIN_AHEAD_BYTES))) return true;
    if (allocator.isStuck && !isOwn) throw new KafkaError(ErrorCode.KAFKA_STORAGE_ERROR, room.explain());
    return false;
  }

  onAppended(): void {
    this.#confirmer.wake();
  }

  /** Says that the disk may have room again. */
  resume(): void {
    void this.#parts.allocator.grow();
  }

  stop(): Promise<void> {
    this.#confirmer.stop();
    return this.#parts.allocator.stop();
  }
}
