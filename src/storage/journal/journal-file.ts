import { randomInt } from 'node:crypto';
import { dirname } from 'node:path';
import type { BrokerState } from '../../catalog/rows.ts';
import { alignedMemory, type Disk, type DiskFile } from '../../system/disk.ts';
import { systemCode, VarveError } from '../../system/errors.ts';
import { HEADER_BYTES, JOURNAL_VERSION, readHeader, writeHeader, type JournalHeader } from './format.ts';
import { Journal } from './journal.ts';
import { scanJournal, type Scan } from './scan.ts';

/** With its header, the file takes at most 160 MiB. */
export const JOURNAL_CAPACITY_BYTES = 160 * 1024 * 1024 - HEADER_BYTES;

export const REPAIR_ADVICE =
  'Put back the right files if you have them. Otherwise run "varve repair --data-dir DIR", which keeps all that can ' +
  'be kept. With --dry-run it only lists what is lost.';

/** A scan, or why the file cannot be the one that belongs to the catalog. */
export type Findings = Scan & { problem?: string };

/** The journal between runs: what the last one left, and the header that starts the next. */
export class JournalFile {
  readonly path: string;
  readonly #disk: Disk;
  readonly #clusterId: string;
  #memory: Buffer | undefined;
  #capacityBytes: number;
  #file: DiskFile | undefined;
  #secondHandle: DiskFile | undefined;

  /** `capacityBytes` applies unless the last run may have left frames. */
  constructor(disk: Disk, path: string, clusterId: string, capacityBytes: number) {
    this.#disk = disk;
    this.path = path;
    this.#clusterId = clusterId;
    this.#capacityBytes = capacityBytes;
  }

  /** The memory that mirrors the file's frames. Its size is known once `inspect` has run. */
  get ring(): Buffer {
    return (this.#memory ??= alignedMemory(HEADER_BYTES + this.#capacityBytes)).subarray(HEADER_BYTES);
  }

  async inspect({ journalPosition, journalStart }: BrokerState): Promise<Findings> {
    const nothing = (problem?: string): Findings => ({ frames: [], end: journalPosition, ending: 'clean', problem });
    const isNew = journalPosition === 0;
    const file = await this.#disk.open(this.path, 'read').catch((error) => {
      if (systemCode(error) !== 'ENOENT') throw error;
    });
    if (!file) return nothing(isNew ? undefined : 'is missing');
    try {
      const block = Buffer.alloc(HEADER_BYTES);
      await file.read(block, 0);
      const header = readHeader(block);
      if (!header) return nothing(isNew ? undefined : 'has a damaged header');
      this.#check(header, journalPosition);
      if (!header.closed) this.#capacityBytes = header.capacityBytes;
      if (header.startPosition < journalStart) return nothing('is from an earlier run than the catalog');
      if (header.closed) return nothing();
      const scan = await scanJournal(file, this.ring, header, Math.max(journalPosition, header.startPosition));
      if (scan.ending === 'overtaken') throw this.#wrongCatalog();
      if ((await file.read(block, header.capacityBytes)) < HEADER_BYTES) return { ...scan, problem: 'is cut short' };
      const at = HEADER_BYTES + (scan.end % header.capacityBytes);
      return scan.ending === 'damaged' ? { ...scan, problem: `is damaged at or after byte ${at}` } : scan;
    } finally {
      await file.close();
    }
  }

  /** Starts a run at a position that the catalog has recorded, or 0. That voids every older frame. */
  async start(startPosition: number): Promise<Journal> {
    const header = await this.#writeHeader(startPosition, false);
    await this.#disk.syncFolder(dirname(this.path));
    return new Journal(this.#file!, this.ring, header);
  }

  /** For a start on a full disk, when all is sealed up to this position: gives the ring's blocks back. */
  async shed(sealedPosition: number): Promise<void> {
    // Closed first, or a crash here would leave a journal that is cut short.
    await this.#writeHeader(sealedPosition, true);
    await this.#file!.truncate(HEADER_BYTES);
    await this.#file!.truncate(HEADER_BYTES + this.ring.length);
    await this.#file!.sync();
  }

  /** It is closed with this. */
  async openAgain(): Promise<DiskFile> {
    return (this.#secondHandle = await this.#disk.open(this.path, 'synced'));
  }

  /** `sealedPosition` is given when all is sealed, and spares the next start its scan. */
  async close(sealedPosition?: number): Promise<void> {
    try {
      if (sealedPosition !== undefined) await this.#writeHeader(sealedPosition, true);
    } finally {
      await Promise.all([this.#file?.close(), this.#secondHandle?.close()]);
    }
  }

  #check({ version, clusterId, startPosition }: JournalHeader, sealedPosition: number): void {
    if (version > JOURNAL_VERSION) {
      const message = `${this.path} has format ${version}, and this Varve reads up to ${JOURNAL_VERSION}.`;
      throw new VarveError('usage', `${message} Run a newer Varve.`);
    }
    // A first start that was cut short leaves a header at 0, and no frames.
    if (startPosition === 0 && sealedPosition === 0) return;
    if (clusterId !== this.#clusterId || startPosition > sealedPosition) throw this.#wrongCatalog();
  }

  #wrongCatalog(): VarveError {
    return new VarveError(
      'damaged',
      `The catalog in ${dirname(this.path)} is missing, older than the journal beside it, or another broker's. ` +
        REPAIR_ADVICE,
    );
  }

  async #writeHeader(startPosition: number, closed: boolean): Promise<JournalHeader> {
    const capacityBytes = this.ring.length;
    const salt = randomInt(2 ** 32);
    const header = { version: JOURNAL_VERSION, salt, startPosition, capacityBytes, closed, clusterId: this.#clusterId };
    const block = this.#memory!.subarray(0, HEADER_BYTES);
    writeHeader(block, header);
    if (!this.#file) {
      this.#file = await this.#disk.open(this.path, 'synced');
      // A file of a known size shows when it is cut short. It takes up disk only where it is written.
      await this.#file.truncate(HEADER_BYTES + capacityBytes);
      await this.#file.sync();
    }
    await this.#file.write(block, 0);
    return header;
  }
}
