import pLimit from 'p-limit';
import { readColdRange, readFileRange, type ColdStore } from '../../storage/read/tiers.ts';
import { segmentPath } from '../../storage/segment/segment-files.ts';
import { giveBack } from '../../system/buffer-pool.ts';
import { isFailure, messageOf } from '../../system/errors.ts';
import { copyInto } from '../../system/memory.ts';
import { unlessAborted } from '../../system/unless-aborted.ts';
import type { Compactor } from './compactor.ts';
import { ArchiveAway, type RewriteParts } from './parts.ts';
import { pack, type Piece } from './piece.ts';

const MAX_READ_BYTES = 4 * 1024 * 1024;
/** Reading through a gap this small costs less than a second request. */
const MAX_GAP_BYTES = 128 * 1024;
/** The journal, the sealer and consumers need Node's other I/O threads. */
const PARALLEL_LOCAL = 1;
const PARALLEL_COLD = 4;

/** Why each piece that is not good could not be read. */
export type Faults = Map<Piece, string>;

const endOf = ({ position, sizeBytes }: Piece): number => position + sizeBytes;

/** Groups pieces that lie close together in one segment. */
function neighbours(pieces: Piece[]): Piece[][] {
  const groups: Piece[][] = [];
  for (const piece of pieces.toSorted((a, b) => a.extent.segmentId - b.extent.segmentId || a.position - b.position)) {
    const group = groups.at(-1);
    const isNear =
      group?.[0]!.extent.segmentId === piece.extent.segmentId &&
      piece.position - endOf(group.at(-1)!) <= MAX_GAP_BYTES &&
      endOf(piece) - group[0].position <= MAX_READ_BYTES;
    if (isNear) group.push(piece);
    else groups.push([piece]);
  }
  return groups;
}

/** Reads many extents at once, in few large reads and past the consumers' caches. */
export class SourceReader {
  /** Shared with the compactor's thread. It holds what the last `load` read, and is kept: shared memory is freed late. */
  memory: Buffer = Buffer.alloc(0);
  readonly #parts: RewriteParts;
  readonly #coldStore: ColdStore;
  readonly #signal: AbortSignal;

  constructor(parts: RewriteParts, coldStore: ColdStore, signal: AbortSignal) {
    this.#parts = parts;
    this.#coldStore = coldStore;
    this.#signal = signal;
  }

  /** Gives each piece its place in memory, and fills that with checked bytes from the first tier that has them. */
  async load(pieces: Piece[], compactor: Compactor): Promise<Faults> {
    let sizeBytes = 0;
    for (const piece of pieces) sizeBytes = (piece.at = sizeBytes) + piece.sizeBytes;
    if (sizeBytes > this.memory.length)
      this.memory = Buffer.from(new SharedArrayBuffer(2 ** Math.ceil(Math.log2(sizeBytes))));
    const local = pieces.filter(({ extent }) => extent.local);
    const onDisk = await this.#attempt(local, true, compactor);
    const rest = pieces.filter((piece) => !piece.extent.local || onDisk.has(piece));
    return this.#attempt(rest, false, compactor);
  }

  async #attempt(pieces: Piece[], isLocal: boolean, compactor: Compactor): Promise<Faults> {
    const faults: Faults = new Map();
    if (pieces.length === 0) return faults;
    const limit = pLimit(isLocal ? PARALLEL_LOCAL : PARALLEL_COLD);
    let away: ArchiveAway | undefined;
    const read = async (group: Piece[]): Promise<void> => {
      if (away || this.#signal.aborted) return;
      try {
        await this.#read(group, isLocal);
      } catch (error) {
        const isCutShort = !isLocal && isFailure(error, 'damaged');
        // An object that is cut short fails a whole read, though the first of its pieces may be there.
        if (isCutShort && group.length > 1) {
          for (const half of [group.slice(0, group.length >> 1), group.slice(group.length >> 1)]) await read(half);
        } else if (isLocal || isCutShort || isFailure(error, 'missing')) {
          for (const piece of group) faults.set(piece, messageOf(error));
        } else away = new ArchiveAway(messageOf(error));
      }
    };
    // No read outlives a failure, or it would write into the next load.
    await unlessAborted(Promise.all(neighbours(pieces).map((group) => limit(read, group))), this.#signal);
    if (away) throw away;
    const arrived = pieces.filter((piece) => !faults.has(piece));
    for (const [index, fault] of await compactor.check(this.memory, pack(arrived))) faults.set(arrived[index]!, fault);
    return faults;
  }

  async #read(group: Piece[], isLocal: boolean): Promise<void> {
    const { disk, storage } = this.#parts;
    const { memory } = this;
    const { segmentId, key } = group[0]!.extent;
    const end = endOf(group.at(-1)!);
    for (let start = group[0]!.position; start < end; start += MAX_READ_BYTES) {
      const sizeBytes = Math.min(end - start, MAX_READ_BYTES);
      const bytes = await (isLocal
        ? readFileRange(disk, segmentPath(storage.segmentFolder, segmentId), start, sizeBytes)
        : readColdRange(this.#coldStore, key!, start, sizeBytes));
      for (const piece of group) {
        const from = Math.max(piece.position, start);
        copyInto(memory, piece.at + from - piece.position, bytes.subarray(from - start, endOf(piece) - start));
      }
      giveBack(bytes);
    }
  }
}
