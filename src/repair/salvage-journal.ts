// Decides which of a journal's batches are kept. Each partition keeps an unbroken run. After the first loss, groups'
// records are dropped, and after the first that may touch a transaction, so is all that belongs to transactions. Both
// then stand as a crash at that moment would have left them.
import { batchBaseOffset, batchEndOffset, BatchField, batchLeaderEpoch, batchSize } from '../protocol/batch.ts';
import { isTransactional } from '../protocol/control-batch.ts';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../storage/internal-topics.ts';
import type { Entry } from '../storage/journal/format.ts';
import type { Partition } from '../storage/partition.ts';
import { Tail } from '../storage/tail.ts';
import { formatCount } from '../system/format.ts';
import { OUSTED, SEGMENT_LOST, type Intake } from './intake.ts';
import type { Item } from './journal-entries.ts';

const DAMAGED = 'the journal is damaged there';
const AFTER_LOSS = 'intact, but they follow a loss in their partition';
const OF_GROUPS = 'intact, but groups must not commit past what is lost';
const OF_TRANSACTIONS = 'intact, but another part of a transaction may be lost';
const MAX_NOTES = 10;

export class JournalSalvage {
  readonly tail: Tail;
  readonly #intake: Intake;
  readonly #ring: Buffer;
  /** The partitions whose logs have ended. */
  readonly #ended = new Set<Partition>();
  #hasLost = false;
  #hasLostTransaction = false;
  #unreadableCount = 0;

  constructor(intake: Intake, ring: Buffer) {
    this.#intake = intake;
    this.#ring = ring;
    this.tail = new Tail(ring, 0);
  }

  async add(item: Item): Promise<void> {
    if (item.state === 'unreadable') return this.#passOver(item.fromByte, item.sizeBytes);
    const batch = this.#ring.subarray(item.batchAt, item.batchAt + batchSize(this.#ring, item.batchAt));
    const partition = await this.#intake.partition(item, item.state === 'damaged' ? undefined : batch);
    if (!partition) return;
    // Outside a whole frame an offset may be wrong, so one that seems to be sealed proves nothing.
    const isSealed = batchEndOffset(batch) <= partition.endOffset;
    if (item.state === 'whole')
      this.#intake.loseIfReplaced(partition, batch, batchBaseOffset(batch), batchEndOffset(batch));
    if (isSealed && item.state !== 'damaged') return;
    const why = item.state === 'damaged' ? DAMAGED : this.#objection(partition, batch, item.state === 'whole');
    if (why) this.#drop(partition, batch, why, item.state !== 'whole');
    else this.#keep(partition, batch, item);
  }

  #objection(partition: Partition, batch: Buffer, isWhole: boolean): string | undefined {
    const { topic, endOffset, runs } = partition;
    const baseOffset = batchBaseOffset(batch);
    if (isWhole && this.#intake.isOusted(batch)) return OUSTED;
    // Without a loss before it, a gap is a segment that is missing.
    const canSkip = isWhole && baseOffset > endOffset && !this.#hasLost && !topic.internal && runs.length === 0;
    if (this.#ended.has(partition) || (baseOffset !== endOffset && !canSkip)) return AFTER_LOSS;
    if (this.#hasLost && topic.name === OFFSETS_TOPIC.name) return OF_GROUPS;
    return this.#hasLostTransaction && this.#isOfTransaction(partition, batch) ? OF_TRANSACTIONS : undefined;
  }

  #isOfTransaction({ topic }: Partition, batch: Buffer): boolean {
    return isTransactional(batch) || topic.name === TRANSACTIONS_TOPIC.name;
  }

  #keep(partition: Partition, batch: Buffer, { batchAt, state }: Entry & Item): void {
    const intake = this.#intake;
    const baseOffset = batchBaseOffset(batch);
    // A batch's own checksum leaves its epoch out, and a run has only one.
    const { leaderEpoch } = intake.seen;
    if (state !== 'whole' && batchLeaderEpoch(batch) !== leaderEpoch)
      batch.writeInt32BE(leaderEpoch, BatchField.leaderEpoch);
    const { endOffset } = partition;
    const aborted = baseOffset > endOffset ? intake.skip(partition, endOffset, baseOffset, SEGMENT_LOST) : [];
    partition.endOffset = baseOffset;
    this.tail.add(partition, batchAt, intake.clock.now());
    if (aborted.length > 0) (partition.lastRun!.aborted ??= []).unshift(...aborted);
    partition.knownProducers?.settle(partition.endOffset);
    intake.see(batch);
    intake.keep(partition, baseOffset, partition.endOffset);
  }

  #drop(partition: Partition, batch: Buffer, why: string, isDoubtful: boolean): void {
    const intake = this.#intake;
    const baseOffset = batchBaseOffset(batch);
    const count = batchEndOffset(batch) - baseOffset;
    // The loss of a segment does not break the order in which the journal was written.
    const isOfJournal = why === DAMAGED || this.#hasLost;
    if (
      isDoubtful &&
      baseOffset !== partition.endOffset &&
      this.#unreadableCount === 0 &&
      !this.#ended.has(partition)
    ) {
      // Nothing was passed over, so it is the offset that is damaged.
      intake.lose(partition, partition.endOffset, partition.endOffset + count, DAMAGED);
    } else {
      intake.lose(partition, partition.endOffset, baseOffset, isOfJournal ? DAMAGED : SEGMENT_LOST);
      intake.lose(partition, Math.max(baseOffset, partition.endOffset), baseOffset + count, why);
    }
    if (!isDoubtful) intake.see(batch);
    this.#ended.add(partition);
    if (!isOfJournal && !isDoubtful) return;
    this.#hasLost = true;
    // The attributes of a damaged batch may be wrong, but hardly its lack of a producer.
    const hasProducer = batch.readInt32BE(BatchField.producerId) !== -1;
    this.#hasLostTransaction ||= this.#isOfTransaction(partition, batch) || (why === DAMAGED && hasProducer);
  }

  #passOver(fromByte: number, sizeBytes: number): void {
    this.#hasLost = this.#hasLostTransaction = this.#intake.isInDoubt = true;
    if (++this.#unreadableCount > MAX_NOTES) return;
    this.#intake.notes.push(
      `No record can be made out in ${formatCount(sizeBytes, 'byte')} of the journal from byte ${fromByte} on. ` +
        'A partition that was not written to afterwards may have lost its last records there.',
    );
  }
}
