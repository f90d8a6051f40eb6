import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { SegmentRow } from '../../catalog/rows.ts';
import type { ColdStore } from '../../storage/read/tiers.ts';
import type { Storage } from '../../storage/storage.ts';
import type { Topic } from '../../storage/topics.ts';
import type { Clock } from '../../system/clock.ts';
import type { Disk } from '../../system/disk.ts';
import type { Tally } from '../../system/tally.ts';

/** What a rewrite needs of the archive. */
export interface RewriteArchive {
  /** Reads a new segment back and uploads it. `commit` records it, with its key if it has one. */
  uploadAhead(segment: SegmentRow, commit: (key?: string) => Promise<void>): Promise<void>;
  /** Says that there is a change to publish. */
  wake(): void;
}

export interface MergeLimits {
  /** An extent of this size is never merged. The sizes of merged extents and segments follow from it. */
  largeBytes: number;
  /** How many runs are merged at once. */
  maxRuns: number;
  /** How many are enough once the oldest has waited. */
  minRuns: number;
  /** How long that is at the first level. */
  waitMs: number;
}

export interface RewriteParts {
  catalog: Catalog;
  storage: Storage;
  archive: RewriteArchive;
  /** Where merging reads evicted segments. Without it, nothing is merged or reclaimed. */
  coldStore?: ColdStore;
  /** Narrows retention and compaction to some topics. */
  mayRewrite?: (topic: Topic) => boolean;
  disk: Disk;
  clock: Clock;
  logger: Logger;
  tally?: Tally;
  /** Lowered by tests. */
  maxKeys?: number;
  mergeLimits?: Partial<MergeLimits>;
}

export interface RewriteSettings {
  segmentSize: number;
  segmentAge: number;
  reclaimWithin: number;
}

/** The archive has failed a rewrite, which waits for it. Offload is the one to report that. */
export class ArchiveAway extends Error {}
