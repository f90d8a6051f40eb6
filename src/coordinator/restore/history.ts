import { isPrepared, type PartitionSet, type Transaction } from '../transactions/transaction.ts';

/** How far apart the gateways' clocks are taken to be at most. */
export const SKEW_MS = 5000;

/** One transaction, as far as its coordinator's records go. */
export interface Recorded {
  /** The one that its batches have. */
  epoch: number;
  /** Whether its end raises the epoch, so that no other transaction has the same. */
  bumpsEpoch: boolean;
  /** Unknown if only the record of its completion is left. */
  partitions?: PartitionSet;
  startedAtMs: number;
  commits?: boolean;
  decidedAtMs?: number;
  completedAtMs?: number;
}

export interface SeenMarker {
  topic: string;
  partition: number;
  offset: number;
  epoch: number;
  commits: boolean;
  atMs: number;
  /** Of the earliest of its transaction's batches that was read, if any was. */
  firstOffset?: number;
  dataEpoch?: number;
}

export interface ProducerHistory {
  transactionalId?: string;
  /** In order, without those that were complete long before the horizon. */
  recorded: Recorded[];
  lastRecordAtMs: number;
  /** Its coordinator's partition. Compaction may have dropped records up to that time. */
  shard?: { gapUntilMs: number };
  /** In order within each partition. */
  markers: SeenMarker[];
}

/** What is known of each producer's transactions from `sinceMs` on. */
export class History {
  readonly horizonMs: number;
  readonly sinceMs: number;
  readonly producers = new Map<number, ProducerHistory>();
  /** Extents that are damaged or missing. */
  unreadCount = 0;

  constructor(horizonMs: number, sinceMs: number) {
    this.horizonMs = horizonMs;
    this.sinceMs = sinceMs;
  }

  of(producerId: number): ProducerHistory {
    let producer = this.producers.get(producerId);
    if (!producer) this.producers.set(producerId, (producer = { recorded: [], lastRecordAtMs: 0, markers: [] }));
    return producer;
  }

  addMarker(producerId: number, marker: SeenMarker): void {
    if (marker.atMs >= this.sinceMs) this.of(producerId).markers.push(marker);
  }

  addRecord(transactionalId: string, record: Transaction, shard: ProducerHistory['shard']): void {
    const { producerId, producerEpoch, state, bumpsEpoch, partitions, startedAtMs, updatedAtMs } = record;
    const { recorded } = Object.assign(this.of(producerId), { transactionalId, shard, lastRecordAtMs: updatedAtMs });
    if (state === 'Empty') return;
    let last = recorded.at(-1);
    if (!last || last.completedAtMs !== undefined || last.startedAtMs !== startedAtMs) {
      const epoch = bumpsEpoch && state !== 'Ongoing' ? producerEpoch - 1 : producerEpoch;
      recorded.push((last = { epoch, bumpsEpoch, startedAtMs }));
    }
    // A timeout raises the epoch in either protocol, so only a commit tells which one the producer follows.
    if (!state.endsWith('Abort')) last.bumpsEpoch = bumpsEpoch;
    if (state !== 'Ongoing') last.commits = state.endsWith('Commit');
    if (isPrepared(record)) last.decidedAtMs = updatedAtMs;
    if (state === 'Ongoing' || isPrepared(record)) last.partitions = partitions;
    else if (updatedAtMs >= this.sinceMs) last.completedAtMs = updatedAtMs;
    else recorded.length = 0;
  }
}
