import type { EpochStart, PartitionId, PartitionState } from '../catalog/rows.ts';
import { entryHeader } from './journal/format.ts';
import type { Author } from './journal/journal.ts';
import { ProducerState } from './producer-state.ts';
import type { Run } from './tail.ts';
import type { Topic } from './topics.ts';

/** What the work on a batch weighs, beyond its bytes. */
const BATCH_COST_BYTES = 1024;

export type Watcher = (partition: Partition, arrivedBytes: number) => void;

/** What is held in memory of a partition in use. It has no file or timer of its own. */
export class Partition implements Author {
  readonly topic: Topic;
  readonly id: PartitionId;
  readonly entryHeader: Buffer;
  /** Its batches that are still in the journal's ring, oldest first. */
  readonly runs: Run[] = [];
  /** Spares each append two reads of memory that has gone cold. */
  lastRun: Run | undefined = undefined;
  /** The epoch that its next batch gets. */
  leaderEpoch = 0;
  /** Oldest first. An epoch is listed once it has written a batch. */
  epochStarts: EpochStart[] = [];
  startOffset = 0;
  /** No aborted transaction reaches this far. */
  abortedEnd = 0;
  /** The offset that the next record gets. */
  endOffset = 0;
  /** Consumers see the offsets below this: Kafka's high watermark. */
  durableOffset = 0;
  /** Whether it has been asked for since the last sweep for idle partitions. */
  used = true;
  /** What it has taken in and served since the cluster's balancer last asked. */
  trafficBytes = 0;
  /** False once this gateway no longer serves it. */
  isLed = true;
  #producers: ProducerState | undefined;
  #watchers: Set<Watcher> | undefined;

  constructor(topic: Topic, index: number, state: PartitionState, leaderEpoch: number) {
    this.topic = topic;
    this.id = { topicId: topic.id, partition: index };
    this.entryHeader = entryHeader(topic.id, index);
    this.reset(state, leaderEpoch);
  }

  get producers(): ProducerState {
    return (this.#producers ??= new ProducerState(this.id, []));
  }

  /** The state, unless no idempotent producer has written here. */
  get knownProducers(): ProducerState | undefined {
    return this.#producers;
  }

  /** The epoch of its last batch, or 0. */
  get writtenEpoch(): number {
    return this.epochStarts.at(-1)?.epoch ?? 0;
  }

  /** Offsets below this are read from segments. */
  get tailOffset(): number {
    return this.runs[0]?.baseOffset ?? this.endOffset;
  }

  /** `read_committed` consumers see the offsets below this: Kafka's last stable offset. */
  get stableOffset(): number {
    return Math.max(this.#producers?.stableBelow(this.durableOffset) ?? this.durableOffset, this.startOffset);
  }

  get isWatched(): boolean {
    return Boolean(this.#watchers?.size);
  }

  /** Where a consumer's view ends. */
  visibleEnd(isCommitted: boolean): number {
    return isCommitted ? this.stableOffset : this.durableOffset;
  }

  /** Makes readers go to the segments for sealed offsets that have been rewritten there. */
  dropRunsBefore(offset: number): void {
    while (this.runs[0] && this.runs[0].endOffset <= offset) this.dropRun();
  }

  /** Drops the oldest. */
  dropRun(): void {
    if (this.runs.shift() === this.lastRun) this.lastRun = undefined;
  }

  /** Takes on what the catalog says. Once it is loaded, that suits only a partition that another broker writes. */
  reset(state: PartitionState, leaderEpoch: number): void {
    this.leaderEpoch = leaderEpoch;
    this.epochStarts = state.epochStarts;
    this.startOffset = state.startOffset;
    this.abortedEnd = state.abortedEnd;
    this.endOffset = this.durableOffset = state.endOffset;
    this.#producers = state.producers.length > 0 ? new ProducerState(this.id, state.producers) : undefined;
  }

  watch(watcher: Watcher): void {
    (this.#watchers ??= new Set()).add(watcher);
  }

  unwatch(watcher: Watcher): void {
    this.#watchers?.delete(watcher);
  }

  onDurable(endOffset: number, sizeBytes: number): void {
    this.durableOffset = endOffset;
    this.trafficBytes += sizeBytes + BATCH_COST_BYTES;
    this.#producers?.settle(endOffset);
    this.wake(sizeBytes);
  }

  wake(arrivedBytes: number): void {
    if (this.#watchers?.size) for (const watcher of this.#watchers) watcher(this, arrivedBytes);
  }
}
