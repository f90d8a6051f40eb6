import { crcThrough, LARGE_BATCH_BYTES } from '../../protocol/batch.ts';
import { crc32c } from '../../protocol/crc32c.ts';
import { alignUp, type DiskFile } from '../../system/disk.ts';
import { copyInto } from '../../system/memory.ts';
import { CHECKSUM_BYTES } from './format.ts';

/** Writes a file front to back, keeping a running checksum. One half of its aligned memory fills while the other is written. */
export class Output {
  position = 0;
  readonly #file: DiskFile;
  #staging: Buffer;
  #spare: Buffer;
  #writing: Promise<void> | undefined;
  #crc = 0;
  #checkedTo = 0;
  #at = 0;

  constructor(file: DiskFile, memory: Buffer) {
    this.#file = file;
    this.#staging = memory.subarray(0, memory.length / 2);
    this.#spare = memory.subarray(memory.length / 2);
  }

  /** Returns a promise only when it has to write, so that small batches cost no await. */
  add(bytes: Buffer, isInChecksum = false): Promise<void> | undefined {
    const room = this.#staging.length - this.#at;
    copyInto(this.#staging, this.#at, bytes.length > room ? bytes.subarray(0, room) : bytes);
    this.#at += Math.min(bytes.length, room);
    this.position += Math.min(bytes.length, room);
    if (isInChecksum) this.#checkedTo = this.#at;
    return bytes.length > room ? this.#write().then(() => this.add(bytes.subarray(room), isInChecksum)) : undefined;
  }

  /** As `add`, for a batch whose own CRC holds. */
  addChecked(batch: Buffer): Promise<void> | undefined {
    if (batch.length < LARGE_BATCH_BYTES) return this.add(batch);
    this.#crc = crcThrough(this.#checksum(), batch, 0, 0);
    return this.add(batch, true);
  }

  startChecksum(seed: number): void {
    this.#crc = seed;
    this.#checkedTo = this.#at;
  }

  addChecksum(): Promise<void> | undefined {
    const bytes = Buffer.allocUnsafe(CHECKSUM_BYTES);
    bytes.writeUInt32BE(this.#checksum());
    return this.add(bytes);
  }

  async finish(): Promise<void> {
    await this.#write();
    await this.#writing;
    await this.#file.truncate(this.position);
    await this.#file.sync();
  }

  /** Waits for a write that is under way, so that the file and the memory can be reused. */
  async close(): Promise<void> {
    await this.#writing?.catch(() => {});
    await this.#file.close();
  }

  #checksum(): number {
    return crc32c(this.#staging.subarray(this.#checkedTo, this.#at), this.#crc);
  }

  async #write(): Promise<void> {
    this.#crc = this.#checksum();
    await this.#writing;
    this.#writing = this.#file.write(this.#staging.subarray(0, alignUp(this.#at)), this.position - this.#at);
    this.#writing.catch(() => {}); // Its failure is met at the next await of it.
    [this.#staging, this.#spare] = [this.#spare, this.#staging];
    this.#at = this.#checkedTo = 0;
  }
}
