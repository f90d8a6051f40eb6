// What the routes for the status, topics and groups take from the broker.
import type { Catalog } from '../../catalog/catalog.ts';
import type { OpenPeer } from '../../coordinator/peers/link.ts';
import type { Handler, Services } from '../../gateway/handler.ts';
import type { Backlog } from '../../offload/backlog.ts';
import type { StatusReply } from './replies.ts';

/** The part that differs between the roles of a broker. */
export interface Inventory {
  role: StatusReply['role'];
  catalog: Pick<Catalog, 'topicTotals' | 'segmentTotals' | 'searchTopics' | 'tierSpans' | 'partitionStates'>;
  archiveLocation: string;
  /** Rejects with what is wrong with the archive. */
  checkArchive(): Promise<unknown>;
  backlog?: Pick<Backlog, 'latest' | 'lateness'>;
  /** `problem` is why the last round of offload failed, if it did. */
  offloads?: { failureCount: number; problem?: string };
  follower?: { lagMs: number };
}

export interface KafkaParts {
  services: Services;
  /** As `services.handlers`, but not behind the table of permissions. */
  unguarded: readonly Handler[];
  openPeer: OpenPeer;
  startedAtMs: number;
}
