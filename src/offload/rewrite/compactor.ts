import type { AbortedRange, PartitionId } from '../../catalog/rows.ts';
import { createSegment } from '../../storage/segment/segment-files.ts';
import type { SegmentWriter, WrittenSegment } from '../../storage/segment/segment-writer.ts';
import { alignedMemory, type Disk } from '../../system/disk.ts';
import { asBuffer } from '../../system/memory.ts';
import { Compaction, type PassSettings } from './compaction.ts';

const STAGING_BYTES = 2 * 1024 * 1024;

/** The heavy half of a rewrite: hashing keys, filtering batches and writing them. It runs on a thread of its own. */
export class Compactor {
  readonly #disk: Disk;
  readonly #folder: string;
  readonly #staging = alignedMemory(STAGING_BYTES);
  #pass: Compaction | undefined;
  #writer: SegmentWriter | undefined;

  constructor(disk: Disk, folder: string) {
    this.#disk = disk;
    this.#folder = folder;
  }

  startPass(settings: PassSettings): Promise<void> {
    this.#pass = new Compaction(settings);
    return Promise.resolve();
  }

  learn(bytes: Uint8Array, aborted: AbortedRange[]): Promise<number | undefined> {
    return Promise.resolve(this.#pass!.learn(asBuffer(bytes), aborted));
  }

  startTrial(): Promise<void> {
    return Promise.resolve(this.#pass!.startTrial());
  }

  wouldChange(bytes: Uint8Array, aborted: AbortedRange[], extentEnd: number): Promise<boolean> {
    return Promise.resolve(this.#pass!.wouldChange(asBuffer(bytes), aborted, extentEnd));
  }

  /** `segmentId` names the segment to start, unless one is open. */
  async startExtent(segmentId: number, id: PartitionId, baseOffset: number): Promise<void> {
    this.#writer ??= await createSegment(this.#disk, this.#folder, segmentId, this.#staging);
    this.#writer.startExtent(id, baseOffset);
  }

  async copy(bytes: Uint8Array, aborted: AbortedRange[], extentEnd: number): Promise<void> {
    for (const batch of this.#pass!.filter(asBuffer(bytes), aborted, extentEnd)) await this.#writer!.add(batch);
  }

  /** Returns the segment's size so far. */
  async endExtent(): Promise<number> {
    await this.#writer!.endExtent();
    return this.#writer!.sizeBytes;
  }

  keptExpirable(): Promise<boolean> {
    return Promise.resolve(this.#pass!.keptExpirable);
  }

  finishSegment(): Promise<WrittenSegment> {
    return this.#writer!.finish().finally(() => this.close());
  }

  async close(): Promise<void> {
    const writer = this.#writer;
    this.#writer = undefined;
    await writer?.close();
  }
}
