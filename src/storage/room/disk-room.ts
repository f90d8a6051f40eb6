import type { Logger } from 'pino';
import { BackgroundTask } from '../../system/background-task.ts';
import type { Cancel, Clock } from '../../system/clock.ts';
import type { Disk } from '../../system/disk.ts';
import { formatSize } from '../../system/format.ts';
import type { WriteGate } from '../write-gate.ts';
import { Ballast } from './ballast.ts';
import { roomSizes, type RoomSizes } from './sizes.ts';

const LOOK_INTERVAL_MS = 1000;
/** This much ballast is given up before any write fails, but seldom: what filled the disk may take it at once. */
const WORKING_PIECES = 4;
const WORKING_INTERVAL_MS = 10 * 60_000;
/** Seals and the journal leave this much of it, so that the catalog can record the upload of what is sealed. */
const LAST_PIECES = 2;
const PIECES_PER_INTERVAL = 32;
/** Times the reserve. It keeps a disk at the edge from refusing and resuming by turns. */
const RESUME_MARGIN = 1.125;

interface Parts {
  gate: WriteGate;
  disk: Disk;
  clock: Clock;
  logger: Logger;
  /** Evicts archived segments, and returns whether there were any. It waits for the archive. */
  evict: () => Promise<boolean>;
}

/** Watches the free space. As it shrinks, this evicts, then refuses producers, then gives up the ballast. */
export class DiskRoom {
  /** As last measured. */
  freeBytes = Infinity;
  readonly #parts: Parts;
  readonly #dataDir: string;
  readonly #sizes: RoomSizes;
  readonly #ballast: Ballast;
  readonly #looking: BackgroundTask;
  /** Apart, because it may wait long for the archive. */
  readonly #evicting: BackgroundTask;
  #peakUnsealedBytes = 0;
  #mayAddBallast = false;
  #isBallastShort = false;
  #workingRoomAtMs = -Infinity;
  #cancelTimer: Cancel | undefined;

  constructor(parts: Parts, dataDir: string, journalBytes: number) {
    this.#parts = parts;
    this.#dataDir = dataDir;
    this.#sizes = roomSizes(journalBytes);
    this.#ballast = new Ballast(parts.disk, dataDir, this.#sizes.pieceBytes);
    this.#looking = new BackgroundTask('Watching the free space', () => this.#look(), parts);
    this.#evicting = new BackgroundTask('Evicting early', () => this.#evict(), parts);
  }

  /** Before recovery. */
  async open(): Promise<void> {
    await this.#ballast.load();
    await this.#keepWorkingRoom();
  }

  async start(): Promise<void> {
    await this.measure();
    if (this.#ballast.sizeBytes === 0) await this.#addBallast(1);
    this.#tick();
  }

  /** Says that the free space has changed, or that more can be evicted. */
  wake(): void {
    this.#looking.wake();
  }

  /** Returns the free bytes, and holds producers to them. */
  async measure(): Promise<number> {
    const { disk, gate } = this.#parts;
    const { reserveBytes } = this.#sizes;
    const { sealedBytes } = gate;
    this.freeBytes = (await disk.space(this.#dataDir)).freeBytes;
    this.#peakUnsealedBytes = Math.max(this.#peakUnsealedBytes, gate.unsealedBytes);
    const keptBytes = gate.isRefusingFor('disk') ? reserveBytes * RESUME_MARGIN : reserveBytes;
    // A seal that ended meanwhile may be missing from the measurement.
    const unsealedBytes = this.freeBytes - keptBytes - (gate.sealedBytes - sealedBytes);
    gate.limit('disk', { unsealedBytes, explain: () => this.explain() });
    return this.freeBytes;
  }

  /** Whether producers would stay refused even with everything sealed. */
  async isFull(): Promise<boolean> {
    return (await this.measure()) <= this.#sizes.reserveBytes * RESUME_MARGIN;
  }

  explain(): string {
    const state = `${formatSize(this.freeBytes)} is free, and ${formatSize(this.#sizes.reserveBytes)} is kept in reserve`;
    return `The broker's disk is nearly full: ${state}. Writes resume when offload, a deletion or an operator frees some.`;
  }

  /**
   * Whether work that can wait, such as a rewrite, may write this much now. Work that `frees` more than it writes may
   * use half of the reserve.
   */
  async hasRoomFor(sizeBytes: number, { frees = false } = {}): Promise<boolean> {
    await this.measure();
    return this.#spareBytes + (frees ? this.#sizes.reserveBytes / 2 : 0) >= sizeBytes;
  }

  /** Whether work that cannot wait may write this much. It may use the reserve, and ballast if that is enough. */
  async claim(sizeBytes: number): Promise<boolean> {
    const neededBytes = sizeBytes + this.#sizes.catalogBytes;
    const shortBytes = neededBytes - (await this.measure());
    if (shortBytes <= 0) return true;
    if (shortBytes > this.#claimableBytes) return false;
    await this.#release(shortBytes);
    return (await this.measure()) >= neededBytes;
  }

  /** For a write of the catalog's that has met a full disk. Returns whether it freed anything. */
  async makeRoom(): Promise<boolean> {
    if (this.#cancelTimer) this.wake();
    return (await this.#release(this.#sizes.pieceBytes)) || this.#parts.evict();
  }

  /** The same for a seal, which gets here if its claim was taken by another program, or a quota is reached. */
  async makeRoomToSeal(): Promise<boolean> {
    const sizeBytes = Math.min(WORKING_PIECES * this.#sizes.pieceBytes, this.#claimableBytes);
    return sizeBytes > 0 ? this.#release(sizeBytes) : this.#parts.evict();
  }

  async stop(): Promise<void> {
    this.#cancelTimer?.();
    await Promise.all([this.#looking.stop(), this.#evicting.stop()]);
    this.#parts.gate.stop();
  }

  get #claimableBytes(): number {
    return this.#ballast.sizeBytes - LAST_PIECES * this.#sizes.pieceBytes;
  }

  /** What is left once the tail is sealed, beyond the reserve. */
  get #spareBytes(): number {
    return this.freeBytes - this.#parts.gate.unsealedBytes - this.#sizes.reserveBytes;
  }

  #tick(): void {
    this.#cancelTimer = this.#parts.clock.after(LOOK_INTERVAL_MS, () => {
      this.#mayAddBallast = true;
      this.wake();
      this.#tick();
    });
  }

  async #look(): Promise<boolean> {
    await this.#keepWorkingRoom();
    if (this.#spareBytes < this.#sizes.evictBelowBytes) this.#evicting.wake();
    if (this.#mayAddBallast) {
      this.#mayAddBallast = false;
      await this.#addBallast(PIECES_PER_INTERVAL);
    }
    return false;
  }

  async #evict(): Promise<boolean> {
    if (await this.#parts.evict()) this.wake();
    return false;
  }

  /** Most of the catalog's writes come unannounced. */
  async #keepWorkingRoom(): Promise<void> {
    const shortBytes = WORKING_PIECES * this.#sizes.pieceBytes - (await this.measure());
    const nowMs = this.#parts.clock.now();
    if (shortBytes <= 0 || nowMs - this.#workingRoomAtMs < WORKING_INTERVAL_MS) return;
    this.#workingRoomAtMs = nowMs;
    if (await this.#release(shortBytes)) await this.measure();
  }

  async #release(sizeBytes: number): Promise<boolean> {
    if (!(await this.#ballast.release(sizeBytes))) return false;
    if (!this.#isBallastShort) this.#parts.logger.warn('No disk space is left, so the ballast is being given up');
    return (this.#isBallastShort = true);
  }

  /** It grows with the tail that it may have to seal, so a broker with little to do writes little. */
  async #addBallast(maxPieces: number): Promise<void> {
    const { pieceBytes, maxBallastBytes, reserveBytes } = this.#sizes;
    const wantedBytes = Math.min(WORKING_PIECES * pieceBytes + 2 * this.#peakUnsealedBytes, maxBallastBytes);
    for (let left = maxPieces; left > 0 && this.#ballast.sizeBytes + pieceBytes <= wantedBytes; left--) {
      try {
        if (!(await this.hasRoomFor(reserveBytes / 2))) return;
        await this.#ballast.addPiece();
        this.#isBallastShort = false;
        this.#workingRoomAtMs = -Infinity;
      } catch (error) {
        // The broker works without, and a failing disk shows where it matters.
        return this.#parts.logger.debug({ err: error }, 'The ballast did not grow');
      }
    }
  }
}
