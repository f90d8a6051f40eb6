// All that clients have asked and been told. It is plain data, so that a restore can go on from a copy.
import assert from 'node:assert/strict';

/** Moments are numbers from `World.next`. Until it is known, a fact may or may not hold. */
export interface Fact {
  askedAt: number;
  /** When it was first acknowledged or seen. From then on it must hold. */
  knownAt?: number;
}

export interface Transaction {
  id: number;
  commit?: Fact;
  isAborted?: boolean;
}

export interface Batch extends Fact {
  id: number;
  timestamp: number;
  /** A size of -1 is a tombstone. */
  records: { key: string; valueSize: number }[];
  sizeBytes: number;
  baseOffset?: number;
  transaction?: Transaction;
  /** When a full read did not find it. From then on it may appear only if it is sent again. */
  absentAt?: number;
}

export interface Partition {
  index: number;
  batches: Map<number, Batch>;
  trims: (Fact & { offset: number })[];
  /** The highest end that any reply has shown. */
  endOffset: number;
}

/** One of a run of writes to the same place, each sent after the one before has ended. */
export interface Write extends Fact {
  value: string;
  transaction?: Transaction;
}

export interface Topic {
  name: string;
  creation: Fact;
  deletion?: Fact;
  isCompacted: boolean;
  retentionMs: number;
  retentionBytes: number;
  partitions: Partition[];
  /** The values of one config. */
  settings: Write[];
  /** By group, for partition 0. */
  offsets: Map<string, Write[]>;
}

export interface History {
  topics: Topic[];
  producerIds: Set<number>;
  /** All that was known before this moment is in the archive. */
  archivedAt: number;
}

export const TOMBSTONE_RETENTION_MS = 4000;

/** A value names its topic and its batch, so that a search of the bucket finds what should have left. */
export function valuePrefix({ name }: Topic): string {
  return `<${name}> `;
}

export function valueOf(topic: Topic, batch: Pick<Batch, 'id' | 'records'>, index: number): Buffer | null {
  const { valueSize } = batch.records[index];
  return valueSize < 0 ? null : Buffer.alloc(valueSize, `${valuePrefix(topic)}${batch.id} ${index} `);
}

export function isKnownBefore(fact: Fact | undefined, moment: number): boolean {
  return (fact?.knownAt ?? Infinity) < moment;
}

export function endOf(batch: Batch): number {
  return batch.baseOffset! + batch.records.length;
}

export function placedBatches({ batches }: Partition): Batch[] {
  return [...batches.values()].filter(({ baseOffset }) => baseOffset !== undefined);
}

/** Takes in an acknowledgement, or a consumer's sight of a batch. */
export function place(partition: Partition, batch: Batch, baseOffset: number, moment: number): void {
  const was = batch.baseOffset;
  if (was !== undefined)
    return assert(was === baseOffset, `Batch ${batch.id} has moved or doubled: ${was}, ${baseOffset}`);
  assert(!batch.absentAt, `Batch ${batch.id} was absent, and is back at ${baseOffset}`);
  const end = baseOffset + batch.records.length;
  const rival = placedBatches(partition).find((each) => each.baseOffset! < end && endOf(each) > baseOffset);
  assert(!rival, `Batch ${batch.id} has taken offset ${baseOffset} from batch ${rival?.id}, which is lost`);
  Object.assign(batch, { baseOffset, knownAt: moment });
  partition.endOffset = Math.max(partition.endOffset, end);
}

/** All the records and offsets of a transaction share this one outcome, which is what makes it atomic. */
export function settle(transaction: Transaction, commits: boolean, moment: number): void {
  const { id, commit, isAborted } = transaction;
  if (commits) {
    assert(commit && !isAborted, `Transaction ${id} shows as committed, but is ${isAborted ? 'aborted' : 'open'}`);
    commit.knownAt ??= moment;
  } else {
    assert(commit?.knownAt === undefined, `Transaction ${id} is committed, but part of it is aborted or lost`);
    transaction.isAborted = true;
  }
}
