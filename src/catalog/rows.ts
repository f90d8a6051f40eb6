// What the catalog stores. All of it is plain data, since it crosses threads and goes into manifests.

export interface TopicRow {
  id: string;
  name: string;
  partitionCount: number;
  /** Set if it was created in that namespace, or adopted by it. Its name alone does not decide. */
  namespace?: string;
  /** Only what differs from the defaults. */
  configs: Record<string, string>;
}

/** What a namespace holds. */
export interface Usage {
  topicCount: number;
  partitionCount: number;
  sizeBytes: number;
}

/** A broker without a name stands for every broker. */
export interface ConfigOwner {
  kind: 'group' | 'broker' | RegistryKind;
  name: string;
}

export const REGISTRY_KINDS = ['user', 'acl', 'quota', 'tenant', 'member', 'namespace'] as const;
export type RegistryKind = (typeof REGISTRY_KINDS)[number];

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

export type PlacedExtent = Extent & SegmentPlace & Pick<SegmentRow, 'writtenAtMs'>;

export interface SegmentRow {
  id: number;
  sizeBytes: number;
  /** Never evicted. */
  pinned: boolean;
  /** For a rewritten segment, when the newest of its records was sealed. */
  writtenAtMs: number;
  /** How often its extents have been merged, or -1 if they are not to be. 0 if absent, unless it is pinned. */
  level?: number;
  /** Names the segments that one merge wrote, and orders them by age. Its own id if absent. */
  run?: number;
  /** Set once it is uploaded. */
  key?: string;
}

export type RecentBatch = [firstSequence: number, lastSequence: number, baseOffset: number, maxTimestamp: number];

/** What a partition remembers of an idempotent or transactional producer. */
export interface ProducerRow extends PartitionId {
  producerId: number;
  epoch: number;
  writtenAtMs: number;
  /** The first offset of its open transaction here, or -1. */
  transactionStart: number;
  /** That of its last marker, or -1. */
  coordinatorEpoch: number;
  /** Oldest first. */
  batches: RecentBatch[];
}

/** An aborted transaction's part of a partition. */
export interface AbortedRange extends PartitionId {
  producerId: number;
  firstOffset: number;
  markerOffset: number;
  /** No transaction that ends later began before this, which bounds a search. */
  stableOffset: number;
}

/** The first offset that a leader epoch wrote in a partition. Epoch 0 from offset 0 goes without saying. */
export interface EpochStart extends PartitionId {
  epoch: number;
  startOffset: number;
}

/** How far a partition is compacted. */
export interface Cleaning {
  /** The offset that each recent pass reached, and when. Oldest first. */
  passes: [offset: number, atMs: number][];
  /** When the tombstones and markers that the last pass kept may go, if it kept any. */
  dueAtMs: number | null;
}

/** One whose first batch has lost its front to a deletion says where that ends. */
export type RewrittenExtent = Extent & { cutOffset?: number };

/** New extents that replace all that covered the same offsets. */
export interface Rewrite {
  /** A merge keeps aborted records, and so their ranges. Compaction drops both, and is what format 1 knows. */
  kind?: 'compaction' | 'merge';
  segments: SegmentRow[];
  extents: RewrittenExtent[];
  /** For the partitions whose pass ends with these extents. */
  cleanings: (PartitionId & Cleaning)[];
}

export interface PartitionState {
  startOffset: number;
  endOffset: number;
  producers: ProducerRow[];
  /** The offset after the marker of its last aborted transaction, or 0. */
  abortedEnd: number;
  /** Oldest first. */
  epochStarts: EpochStart[];
}

/** Everything that one cut of the journal adds to the catalog. */
export interface Seal {
  journalPosition: number;
  segments: SegmentRow[];
  extents: Extent[];
  /** The producers that wrote since the cut before. */
  producers: ProducerRow[];
  aborted: AbortedRange[];
  epochs?: EpochStart[];
}

export interface StoredArchive {
  /** Null for the folder in the data directory, which moves with it. */
  url: string | null;
  endpoint: string | null;
}

/** The manifest that a read-only broker has taken in last. */
export type Following = Pick<ReadManifest, 'clusterId' | 'claim' | 'sequence' | 'hash' | 'key'>;

/** What a read-only broker keeps of each manifest, so that it can be verified. */
export type FollowedManifest = Following & Pick<ReadManifest, 'base'>;

/** A move of the archive that has not ended. */
export interface Move {
  from: StoredArchive;
  to: StoredArchive;
  /** The AWS profile that reaches the old archive, if the usual settings do not. */
  fromProfile: string | null;
  /** Once it is, only the notes in both archives are left to write. */
  isSwitched: boolean;
  /** How many segments were damaged or missing in the old archive. Counted at the switch. */
  faultCount: number;
}

/** A producer's open transaction in a partition, which is known to have been committed. */
export interface ProvenCommit extends PartitionId {
  producerId: number;
}

export interface BrokerState {
  /** Set if the data directory is a read-only broker's. */
  following: Following | null;
  move: Move | null;
  clusterId: string;
  archive: StoredArchive | null;
  /** All of the journal before this is sealed. 0 until the journal exists. */
  journalPosition: number;
  /** Where the journal's latest run is known to have started. */
  journalStart: number;
  leaderEpoch: number;
  nextProducerId: number;
  nextSegmentId: number;
  /** The restore that made this catalog the archive's writer: 0 and null for the first writer. */
  claim: number;
  claimKey: string | null;
  /** Of a cluster: all that any gateway appended before this time is sealed. 0 for one machine. */
  horizonMs: number;
  /** Tells the catalog's file from its copies, until the broker stops cleanly. */
  runningIn: string[] | null;
  /** Set by a restore, and cleared by the first start after it. `unclean` means that the end of the log may be lost. */
  restore: 'unfinished' | 'clean' | 'unclean' | null;
  /** Set along with it if the archive was a running cluster's. All else that is open is then to be aborted. */
  provenCommits: ProvenCommit[] | null;
}

/** What a restore has to read: the newest checkpoint, and the manifests after it. */
export interface Weights {
  checkpointBytes: number;
  laterBytes: number;
}

/** The intent to delete objects, and the segments among them. */
export interface Retirement {
  segmentIds: number[];
  keys: string[];
}

export interface TableRows {
  table: string;
  columns: string[];
  rows: unknown[][];
}

/** An entry of the change log, which manifests publish. */
export type Change =
  | { type: 'topic'; topic: TopicRow }
  | { type: 'topic-deleted'; topicId: string }
  | ({ type: 'configs'; configs: Record<string, string> } & ConfigOwner)
  | { type: 'producer-ids'; next: number }
  | ({ type: 'seal'; horizonMs?: number } & Seal)
  | { type: 'leader-epoch'; leaderEpoch: number }
  | ({ type: 'rewrite' } & Rewrite)
  | ({ type: 'trim'; startOffset: number } & PartitionId)
  | ({ type: 'retire' } & Retirement)
  | ({ type: 'checkpoint'; horizonMs?: number } & Pick<BrokerState, 'leaderEpoch' | 'nextProducerId' | 'nextSegmentId'>)
  | ({ type: 'rows' } & TableRows)
  | ({ type: 'restored' } & Pick<BrokerState, 'leaderEpoch' | 'nextProducerId'>)
  | { type: 'checkpoint-end' | 'started' | 'stopped' };

export interface ManifestContent {
  clusterId: string;
  claim: number;
  sequence: number;
  /** The hash of the manifest before. */
  parent: string | null;
  /** The sequence at which a restore starts: 1, or that of the newest whole checkpoint. */
  base: number;
  changes: Change[];
}

export interface ReadManifest extends ManifestContent {
  key: string;
  hash: string;
  textBytes: number;
}

/** One that is ready for its upload. */
export interface Manifest {
  sequence: number;
  claim: number;
  bytes: Uint8Array;
}
