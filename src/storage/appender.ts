import type { Logger } from 'pino';
import { BatchField, batchMaxTimestamp, batchProducerId } from '../protocol/batch.ts';
import { isControl } from '../protocol/control-batch.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { writeInt64 } from '../protocol/int64.ts';
import { BackgroundTask } from '../system/background-task.ts';
import type { Cancel, Clock } from '../system/clock.ts';
import { VarveError } from '../system/errors.ts';
import { Signal } from '../system/signal.ts';
import type { FileKeeper } from './journal/file-keeper.ts';
import type { Journal } from './journal/journal.ts';
import type { Partition } from './partition.ts';
import type { DiskRoom } from './room/disk-room.ts';
import { Cut, type Sealer } from './sealer.ts';
import { Tail, type Generation } from './tail.ts';
import type { WriteGate } from './write-gate.ts';

/** With more cuts than this waiting, the open generation grows instead. */
const MAX_WAITING_CUTS = 4;
/** The same for a gateway, whose cuts are smaller and are uploaded side by side. */
const MAX_UPLOADING_CUTS = 12;
/** All topics share the segments, so no topic's config may have them cut more often than this. */
const MIN_LAG_MS = 5000;

interface Parts {
  journal: Journal;
  /** Of a journal that is a file. */
  file?: FileKeeper;
  sealer: Sealer;
  gate: WriteGate;
  room: DiskRoom;
  clock: Clock;
  logger: Logger;
}

export interface AppendSettings {
  segmentSize: number;
  segmentAge: number;
  maxUnarchived?: number;
}

/** Is told of the batches of the topics that are in a namespace, and of no others. */
export interface NamespaceMeter {
  /** Why the namespace takes no more, if it does not. */
  refusal(namespace: string): KafkaError | undefined;
  /** Returns the time by which the generation should be cut. */
  add(namespace: string, generation: Generation, sizeBytes: number): number;
  onSealing(generation: Generation): void;
  onSealed(generation: Generation): void;
}

export interface Appended {
  baseOffset: number;
  maxTimestamp: number;
}

/** Where a batch is stored already, if it is a retry. It throws if the batch is out of turn. */
function originalOf(partition: Partition, batch: Buffer): Appended | undefined {
  const original = batchProducerId(batch) >= 0 && partition.knownProducers?.check(batch);
  return original ? { baseOffset: original[2], maxTimestamp: original[3] } : undefined;
}

/** The write path: gives batches their offsets, journals them, and has them sealed at a size or an age. */
export class Appender {
  readonly tail: Tail;
  readonly gate: WriteGate;
  /** Larger batches are refused whatever their topic allows. */
  readonly maxBatchBytes: number;
  /** The size at which the tail is cut. */
  cutBytes: number;
  /** All of the journal before this is sealed. */
  sealedPosition: number;
  onSealed: () => void = () => {};
  meter: NamespaceMeter | undefined;
  /** Without the internal topics, markers and retries. */
  producedBytes = 0;
  producedRecords = 0;
  sealCount = 0;
  sealedBytes = 0;
  readonly #journal: Journal;
  readonly #file: FileKeeper | undefined;
  readonly #room: DiskRoom;
  readonly #sealer: Sealer;
  readonly #settings: AppendSettings;
  readonly #clock: Clock;
  readonly #sealing: BackgroundTask;
  readonly #cuts: Cut[] = [];
  readonly #released = new Signal();
  /** Kept free for the internal topics and for markers, so that groups live on when producers have to wait. */
  readonly #headroomBytes: number;
  /** When the open generation is to be cut: for its age, or sooner for a namespace or for compaction. */
  #nextCut: { atMs: number; cancel: Cancel } | undefined;
  #isCutDue = false;
  #isStopping = false;

  constructor(parts: Parts, settings: AppendSettings) {
    const { ring, end } = (this.#journal = parts.journal);
    this.#sealer = parts.sealer;
    this.#clock = parts.clock;
    this.#settings = settings;
    this.tail = new Tail(ring, end);
    this.maxBatchBytes = Math.ceil(ring.length / 4096 / 4) * 4096;
    this.#headroomBytes = ring.length / 16;
    // Under a limit, some segments can then be on their way while the next one fills.
    this.cutBytes = Math.min(settings.segmentSize, (settings.maxUnarchived ?? Infinity) / 4);
    this.sealedPosition = end;
    this.#room = parts.room;
    this.#file = parts.file;
    if (this.#file) this.#file.onChange = () => this.#onFileChange();
    this.gate = parts.gate;
    this.gate.onChange = () => this.#onGateChange();
    this.#sealing = new BackgroundTask('Sealing', () => this.#sealNext(), parts);
    void parts.journal.failed.promise.then(() => this.#sealing.stop());
  }

  get journal(): Pick<Journal, 'syncTimes' | 'ring' | 'end' | 'failure'> {
    return this.#journal;
  }

  /** When the oldest batch that is not sealed was appended. */
  get unsealedSinceMs(): number | undefined {
    return (this.#cuts[0]?.generation ?? this.tail.open).sinceMs;
  }

  /**
   * Appends a checked batch, or finds the original if it is a retry. Either is durable once `synced` resolves.
   * Returns nothing while the batch has to wait for room.
   */
  append(partition: Partition, batch: Buffer): Appended | undefined {
    const journal = this.#journal;
    if (journal.failure) throw new KafkaError(ErrorCode.KAFKA_STORAGE_ERROR, journal.failure.message);
    if (this.#isStopping) throw new KafkaError(ErrorCode.NOT_LEADER_OR_FOLLOWER, 'The broker is stopping.');
    if (!partition.isLed) throw new KafkaError(ErrorCode.NOT_LEADER_OR_FOLLOWER);
    if (batch.length > this.maxBatchBytes) throw new KafkaError(ErrorCode.MESSAGE_TOO_LARGE);
    const isOwn = partition.topic.internal || isControl(batch);
    const { namespace } = partition.topic;
    const overLimit = namespace === undefined || isOwn ? undefined : this.meter?.refusal(namespace);
    if (overLimit) return this.#turnAway(partition, batch, overLimit);
    if (this.gate.isShut && !isOwn) return this.#turnAway(partition, batch);
    const original = originalOf(partition, batch);
    if (original) return original;
    if (!journal.hasRoom(batch.length, isOwn ? 0 : this.#headroomBytes)) {
      if (this.#cuts.length === 0) this.#cut();
      return undefined;
    }
    if (this.#file?.admits(batch.length, isOwn) === false) return undefined;

    const baseOffset = partition.endOffset;
    const at = journal.append(partition, batch, baseOffset + batch.readInt32BE(BatchField.lastOffsetDelta) + 1);
    const { ring, end } = journal;
    writeInt64(ring, baseOffset, at + BatchField.baseOffset);
    ring.writeInt32BE(partition.leaderEpoch, at + BatchField.leaderEpoch);
    this.tail.dropBefore(end - ring.length);
    const nowMs = this.#clock.now();
    this.tail.add(partition, at, nowMs);
    if (namespace !== undefined && this.meter) this.#cutBy(this.meter.add(namespace, this.tail.open, batch.length));

    const { sizeBytes, startPosition } = this.tail.open;
    if (sizeBytes >= this.cutBytes || end - startPosition >= ring.length / 2) this.#cutSoon();
    else this.#cutBy(nowMs + this.#settings.segmentAge);
    const { maxCompactionLagMs, compacted } = partition.topic.settings;
    if (compacted && maxCompactionLagMs < this.#settings.segmentAge) {
      // Compaction acts only on what is sealed.
      this.#cutBy(nowMs + Math.max(maxCompactionLagMs, MIN_LAG_MS));
    }
    if (!isOwn) {
      this.producedBytes += batch.length;
      this.producedRecords += partition.endOffset - baseOffset;
    }
    this.gate.take(batch.length);
    this.#file?.onAppended();
    return { baseOffset, maxTimestamp: batchMaxTimestamp(batch) };
  }

  /** Resolves once all that has been appended is on stable storage. */
  synced(): Promise<void> {
    return this.#journal.synced();
  }

  /** Resolves when there may be room again, or after `timeoutMs`. */
  waitForRoom(timeoutMs: number): Promise<void> {
    return this.#released.wait(this.#clock, timeoutMs);
  }

  /** Seals all that has been appended, and returns the position up to which the journal is sealed. */
  async sealAll(): Promise<number> {
    this.#cut();
    const position = this.tail.open.startPosition;
    await this.sealThrough(position);
    return position;
  }

  /** Seals at least up to the end of a frame. */
  sealThrough(position: number): Promise<void> {
    if (position > this.tail.open.startPosition) this.#cut();
    return this.#sealing.runUntil(() => this.sealedPosition >= position);
  }

  /** The first step of a stop. Producers get an error that makes them try again. */
  refuseWrites(): void {
    this.#isStopping = true;
    this.#released.notify();
  }

  async stop(): Promise<void> {
    this.#nextCut?.cancel();
    await Promise.all([this.#sealing.stop(), this.#file?.stop()]);
    await this.synced().catch(() => {});
  }

  #turnAway(partition: Partition, batch: Buffer, cause?: KafkaError): Appended | undefined {
    try {
      const original = originalOf(partition, batch);
      if (original) return original;
    } catch {
      // A batch behind one that was refused is out of turn, but its producer should hear the real cause.
    }
    const refusal = cause ?? this.gate.refusal();
    if (refusal) throw refusal;
    return undefined;
  }

  #onGateChange(): void {
    // Only what is sealed can be archived and evicted, which is what opens the gate again.
    if (this.gate.isShut) this.#cutSoon();
    else this.#resume();
    this.#released.notify();
  }

  /** What failed for want of room need not sit out its wait. */
  #resume(): void {
    const first = this.#cuts[0];
    if (first) this.#sealing.runUntil(() => first.generation.sealed).catch(() => {});
    this.#file?.resume();
  }

  #onFileChange(): void {
    this.tail.dropBefore(this.#journal.end - this.#journal.ring.length);
    this.#released.notify();
  }

  /** Where seals are slow, small cuts would queue up, and a hand-over pauses writes until the last is sealed. */
  #cutAtAge(): void {
    if (!this.#sealer.uploads || this.#cuts.length === 0) this.#cutSoon();
    else this.#isCutDue = true;
  }

  #cutBy(atMs: number): void {
    if (atMs >= (this.#nextCut?.atMs ?? Infinity)) return;
    this.#nextCut?.cancel();
    this.#nextCut = { atMs, cancel: this.#clock.after(Math.max(atMs - this.#clock.now(), 0), () => this.#cutAtAge()) };
  }

  #cutSoon(): void {
    this.#isCutDue = true;
    if (this.#cuts.length < (this.#sealer.uploads ? MAX_UPLOADING_CUTS : MAX_WAITING_CUTS)) this.#cut();
  }

  #cut(): void {
    this.#nextCut?.cancel();
    this.#nextCut = undefined;
    this.#isCutDue = false;
    if (this.tail.open.runs.length === 0) return;
    const position = this.#journal.cut();
    const count = this.#cuts.push(new Cut(this.tail.cut(position), position));
    if (this.#sealer.uploads && count <= MAX_UPLOADING_CUTS) this.#sealer.prepareAhead(this.#cuts.at(-1)!);
    this.#sealing.wake();
  }

  async #sealNext(): Promise<boolean> {
    const cut = this.#cuts[0];
    if (!cut) return false;
    // An uploaded seal may stand in for the flushes that it covers.
    if (!this.#sealer.uploads) await this.synced();
    if (!cut.written && !cut.preparing && !(await this.#room.claim(cut.generation.sizeBytes))) {
      throw new VarveError('unavailable', `The journal keeps its records meanwhile. ${this.#room.explain()}`);
    }
    if (this.#file && this.#cuts.length === 1) cut.flushBytes = this.#journal.flushBytes;
    this.meter?.onSealing(cut.generation);
    await this.#sealer.seal(cut);
    this.meter?.onSealed(cut.generation);
    this.#cuts.shift();
    this.sealedPosition = cut.position;
    this.sealCount++;
    this.sealedBytes += cut.generation.sizeBytes;
    this.gate.countSealed(cut.generation.sizeBytes);
    this.#journal.release(cut.position);
    if (this.#isCutDue) this.#cut();
    this.#released.notify();
    this.#room.wake();
    this.onSealed();
    return true;
  }
}
