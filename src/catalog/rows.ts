// What the catalog stores. All of it is plain data, since it crosses threads and goes into manifests.

export interface TopicRow {
  id: string;
  name: string;
  partitionCount: number;
  /** Only what differs from the defaults. */
  configs: Record<string, string>;
}

export interface PartitionId {
  topicId: string;
  partition: number;
}

/** One partition's run of batches in one segment. */
export interface Extent extends PartitionId {
  baseOffset: number;
  /** The offset after its last. */
  endOffset: number;
  maxTimestamp: number;
  segmentId: number;
  /** Where its blocks start in the segment, and their size. */
  position: number;
  sizeBytes: number;
  indexPosition: number;
  /** 0 for an extent of one block, which needs no index. */
  indexBytes: number;
}

/** Where a segment's bytes are. */
export interface SegmentPlace {
  /** Set once the upload is checked. */
  key: string | null;
  local: boolean;
}

export type PlacedExtent = Extent & SegmentPlace;

export interface SegmentRow {
  id: number;
  sizeBytes: number;
  /** Never evicted. */
  pinned: boolean;
}

export type RecentBatch = [firstSequence: number, lastSequence: number, baseOffset: number, maxTimestamp: number];

/** What a partition remembers of an idempotent producer. */
export interface ProducerRow extends PartitionId {
  producerId: number;
  epoch: number;
  writtenAtMs: number;
  /** Oldest first. */
  batches: RecentBatch[];
}

export interface PartitionState {
  startOffset: number;
  endOffset: number;
  producers: ProducerRow[];
}

/** Everything that one cut of the journal adds to the catalog. */
export interface Seal {
  journalPosition: number;
  segments: SegmentRow[];
  extents: Extent[];
  /** The producers that wrote since the cut before. */
  producers: ProducerRow[];
}

export interface StoredArchive {
  /** Null for the folder in the data directory, which moves with it. */
  url: string | null;
  endpoint: string | null;
}

export interface BrokerState {
  clusterId: string;
  archive: StoredArchive | null;
  /** All of the journal before this is sealed. 0 until the journal exists. */
  journalPosition: number;
  leaderEpoch: number;
  nextProducerId: number;
  nextSegmentId: number;
}

/** An entry of the change log, which manifests publish. */
export type Change =
  | { type: 'topic'; topic: TopicRow }
  | { type: 'topic-deleted'; topicId: string }
  | { type: 'producer-ids'; next: number }
  | ({ type: 'seal' } & Seal);

export interface Manifest {
  sequence: number;
  bytes: Uint8Array;
}
