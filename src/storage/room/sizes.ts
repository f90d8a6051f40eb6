// How a disk is shared out. Everything follows from the journal's capacity, so that small disks work too.
import { alignUp, DISK_BLOCK_BYTES } from '../../system/disk.ts';
import { VarveError } from '../../system/errors.ts';
import { formatSize } from '../../system/format.ts';
import { JOURNAL_CAPACITY_BYTES } from '../journal/journal-file.ts';

const MIB = 1024 * 1024;
/** A batch may take a quarter of the journal, and that must hold Kafka's default limit of just over 1 MiB. */
const MIN_DISK_BYTES = 48 * MIB;

export interface RoomSizes {
  /** Producers and rewrites leave this much for the catalog, manifests and the internal topics. */
  reserveBytes: number;
  /** With less than this above the reserve, archived segments are evicted whatever `--local-size` says. */
  evictBelowBytes: number;
  /** Not even a seal takes this, or the catalog could not record the uploads that free the disk. */
  catalogBytes: number;
  /** One file of the ballast. */
  pieceBytes: number;
  /** Enough to seal the largest cut, and for the catalog. */
  maxBallastBytes: number;
}

export function journalCapacityFor(dataDir: string, totalBytes: number): number {
  if (totalBytes < MIN_DISK_BYTES) {
    const need = `Varve needs one of ${formatSize(MIN_DISK_BYTES)} or more. Choose another --data-dir.`;
    throw new VarveError('usage', `${dataDir} is on a disk of ${formatSize(totalBytes)}, and ${need}`);
  }
  return Math.min(JOURNAL_CAPACITY_BYTES, Math.floor(totalBytes / 8 / DISK_BLOCK_BYTES) * DISK_BLOCK_BYTES);
}

export function roomSizes(journalBytes: number): RoomSizes {
  const reserveBytes = Math.min(64 * MIB, journalBytes);
  return {
    reserveBytes,
    evictBelowBytes: journalBytes,
    catalogBytes: Math.min(MIB / 2, reserveBytes / 16),
    pieceBytes: alignUp(Math.min(MIB, reserveBytes / 16)),
    maxBallastBytes: (journalBytes + reserveBytes) / 2,
  };
}
