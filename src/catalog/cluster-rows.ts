// What the gateways of a cluster share. None of it goes into the archive.
import { partitionFor } from '../protocol/partition-for.ts';
import type { ConfigOwner, PartitionId, TopicRow } from './rows.ts';

/** The slots that partitions hash to. Those with higher ids each hold one moved partition. */
export const SLOT_COUNT = 256;
/** No gateway has this epoch. */
export const NOBODY = 0;

/**
 * The slot of a topic's first partition. The others follow it, which spreads a topic evenly. It goes by name, so that a
 * topic that is created again has no lower leader epochs than before: librdkafka would ignore its leaders.
 */
export function firstSlotOf(name: string): number {
  return partitionFor(name, SLOT_COUNT);
}

/**
 * - `serving`: it takes slots;
 * - `draining`: it passes them on, and stays;
 * - `leaving`: it passes them on, and stops;
 * - `fenced`: it can write no more, and its heir is sealing its journal.
 */
export type GatewayState = 'serving' | 'draining' | 'leaving' | 'fenced';

/** One term of one gateway. */
export interface GatewayRow {
  epoch: number;
  nodeId: number;
  host: string;
  port: number;
  /** A list of endpoints, as JSON. */
  listeners: string | null;
  state: GatewayState;
  heir: number;
  /** All of its journal before this is sealed. */
  sealedPosition: number;
}

export interface SlotRow extends PartitionId {
  id: number;
  /** The epochs of the gateway that has it, and of the one that it is to go to. */
  owner: number;
  target: number;
  leaderEpoch: number;
}

/** What a gateway says of itself several times a second. */
export interface Pulse {
  epoch: number;
  beat: number;
  /** The last notice that it has taken in, and the last up to which it has done what was asked. */
  seen: number;
  done: number;
  /** All that it appended before this time is sealed. */
  horizonMs: number;
}

export interface GatewayReport {
  /** Bytes a second, by slot id. */
  loads: Record<number, number>;
  /** Since its term began. */
  totals: Record<'archivedSegments' | 'archivedBytes' | 'evictedSegments' | 'evictedBytes', number>;
}

export function noTotals(): GatewayReport['totals'] {
  return { archivedSegments: 0, archivedBytes: 0, evictedSegments: 0, evictedBytes: 0 };
}

export interface ClusterView {
  gateways: GatewayRow[];
  /** By id. */
  slots: SlotRow[];
  steward: number;
  /** The epochs of those that say that they have lost the archive or their disk. */
  stranded: number[];
}

/** The epochs of those that serve, and reach the archive. */
export function ableGateways({ gateways, stranded }: ClusterView): number[] {
  return gateways
    .filter(({ epoch, state }) => state === 'serving' && !stranded.includes(epoch))
    .map(({ epoch }) => epoch);
}

/** Whether a gateway leaves new work to others, because they reach the archive and it does not. */
export function standsBack(view: ClusterView, epoch: number): boolean {
  return view.stranded.includes(epoch) && ableGateways(view).length > 0;
}

/** Asks every gateway for work. */
export type WorkRequest = { type: 'seal' } | { type: 'evict'; keepBytes: number; topicId?: string };

/** Tells every gateway that something which it may hold in memory has changed. */
export type Notice =
  | { type: 'placement' }
  | { type: 'topic'; topicId: string }
  | { type: 'topic-deleted'; topic: TopicRow }
  | ({ type: 'configs' } & ConfigOwner)
  | ({ type: 'trim'; startOffset: number } & PartitionId)
  | { type: 'compacted'; extents: (PartitionId & { endOffset: number })[] }
  | { type: 'retired'; segmentIds: number[] }
  | WorkRequest;

export interface ClusterTables {
  gateways: GatewayRow;
  /** A flush locks its gateway's row here, and fencing deletes it. Nothing else touches it, so a flush never waits. */
  fences: { epoch: number };
  pulses: Pulse & { report: string };
  slots: SlotRow;
  journal: { epoch: number; position: number; frame: Buffer };
  notices: { number: number; body: string };
}
