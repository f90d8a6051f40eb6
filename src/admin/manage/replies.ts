// What the routes for the status, topics and groups answer. The commands and the console read these.
import type { GatewayStatus } from '../../cluster/operations.ts';
import type { BacklogState } from '../../offload/backlog.ts';
import type { ExtentReport } from '../../offload/extent-report.ts';

export interface ArchiveStatus {
  /** Its folder, or its bucket and endpoint. */
  location: string;
  /** `behind` answers, but records have waited for it longer than they should. */
  health: 'ok' | 'behind' | 'failing';
  /** Why it is not `ok`. */
  problem: string | null;
  /** Null while the catalog is away. */
  segmentCount: number | null;
  sizeBytes: number | null;
}

/** `GET /status`. On a cluster, `uptimeMs` and `disk` are this gateway's. */
export interface StatusReply {
  version: string;
  role: 'single' | 'gateway' | 'read-only';
  clusterId: string;
  nodeId: number;
  /** The Kafka port. */
  address: string;
  uptimeMs: number;
  signInIsOn: boolean;
  /** Without the internal topics. Null is a count that cannot be had just now. */
  counts: { topics: number | null; partitions: number | null; groups: number | null };
  /** `segmentBytes` is what the local segments take. The other sizes are the whole disk's. */
  disk: { path: string; segmentBytes: number | null; freeBytes: number; totalBytes: number };
  /** Null on a read-only broker, which has `followerLagMs` instead. */
  backlog: BacklogState | null;
  followerLagMs: number | null;
  archive: ArchiveStatus;
  /** Null on one machine. */
  gateways: GatewayStatus[] | null;
  /** What needs an operator, a sentence or two each. */
  problems: string[];
}

export interface TopicSummary {
  name: string;
  id: string;
  partitionCount: number;
  internal: boolean;
  /** In all tiers, each record once. Null if not asked for, after a first page of partitions, or in an outage. */
  sizeBytes: number | null;
}

/** `GET /topics?search=&prefix=&after=&limit=&internal=&sizes=`, in the order of names. */
export interface TopicsReply {
  topics: TopicSummary[];
  /** The `after` of the next page, or null at the end. */
  next: string | null;
}

/** `tail` is in memory and the journal, `local` only on disk, and `both` on disk and in the archive. */
export type Tier = ExtentReport['tier'];

export interface HistoryRange {
  baseOffset: number;
  /** The offset after its last. */
  endOffset: number;
  tier: Tier | 'deleted';
  sizeBytes: number;
  /** Tiers alternate here too finely to list, and `tier` is the one with most bytes. */
  isMixed: boolean;
}

export interface PartitionDetail {
  partition: number;
  /** A node id, or -1. */
  leader: number;
  startOffset: number;
  /** The offset after the last record. */
  endOffset: number;
  /** False if its leader does not answer. The tail is then left out. */
  isCurrent: boolean;
  sizeBytes: number;
  /** Exact, also where the history is mixed. */
  bytesByTier: Record<Tier, number>;
  extentCount: number;
  /** At most 100 ranges, which run without a gap from offset zero to `endOffset`. */
  history: HistoryRange[];
}

export interface TopicConfig {
  name: string;
  value: string | null;
  /** Set on the topic itself. */
  isSet: boolean;
}

/** `GET /topics/:name?from=&limit=` */
export interface TopicReply extends TopicSummary {
  namespace: string | null;
  /** Null without DescribeConfigs on the topic. */
  configs: TopicConfig[] | null;
  partitions: PartitionDetail[];
  /** The `from` of the next page of partitions, or null at the end. */
  next: number | null;
}

export interface GroupSummary {
  id: string;
  /** `consumer` is the protocol of KIP-848. */
  type: 'classic' | 'consumer';
  /** As Kafka names it, such as `Stable` or `Empty`. */
  state: string;
  memberCount: number;
  /** How many partitions it has an offset or an assignment for. */
  partitionCount: number;
  /** Summed over the partitions that have an offset. Null if there is none, or if an end is unknown. */
  lag: number | null;
}

/** `GET /groups?search=&prefix=&after=&limit=`, in the order of ids. */
export interface GroupsReply {
  groups: GroupSummary[];
  next: string | null;
}

export interface GroupMember {
  id: string;
  instanceId: string | null;
  clientId: string;
  host: string;
  assignment: { topic: string; partitions: number[] }[];
}

export interface GroupOffset {
  topic: string;
  partition: number;
  /** Null if the partition is assigned, but nothing is committed yet. */
  offset: number | null;
  /** Null if the partition's leader does not answer. */
  endOffset: number | null;
  lag: number | null;
  memberId: string | null;
}

/** `GET /groups/:id?from=&limit=`. Topics that the caller may not describe are left out. */
export interface GroupReply extends GroupSummary {
  /** Such as `consumer` or `connect`. It is empty for a group that only stores offsets. */
  protocolType: string;
  assignor: string;
  /** A node id. */
  coordinator: number;
  members: GroupMember[];
  /** One page, by topic and partition. `lag` covers all pages. */
  offsets: GroupOffset[];
  /** The `from` of the next page of offsets, or null at the end. */
  next: number | null;
}

/** The body of `POST /groups/:id/rewind`. */
export interface RewindRequest {
  to: 'earliest' | 'latest' | { offset: number } | { timeMs: number };
  /** Every partition of these. Without it, the partitions that the group has offsets for. */
  topics?: string[];
  /** Only these partitions of each topic. */
  partitions?: number[];
  dryRun?: boolean;
}

export interface RewindReply {
  id: string;
  dryRun: boolean;
  /** There was no such group, so its name may be mistyped. */
  isNew: boolean;
  /** Only a dry run is answered while the group has members. */
  memberCount: number;
  /** `from` is null where the group had no offset. `lag` is what it has to read afterwards. */
  moves: { topic: string; partition: number; from: number | null; to: number; lag: number }[];
}
