import { Compression, BatchField, updateBatchCrc, BATCH_HEADER_BYTES } from '../../protocol/batch.ts';
import { BatchBuilder, withRecords } from '../../protocol/build-batch.ts';
import { ErrorCode, errorName } from '../../protocol/errors.ts';
import { InitProducerId, Produce } from '../../protocol/generated/messages.ts';
import type { ProduceResponseResponsesPartitionResponses as Reply } from '../../protocol/generated/messages.ts';
import { writeInt64 } from '../../protocol/int64.ts';
import { RecordCursor } from '../../protocol/record-cursor.ts';
import { systemCode, VarveError } from '../../system/errors.ts';
import { checkCode, type TopicClient } from '../topic-client.ts';
import { copyOf } from './record-copy.ts';

const BROKER_WAIT_MS = 20_000;
const SEQUENCE_MASK = 0x7fffffff;

/** These blame a record, which halving the batch finds. */
const OF_A_RECORD = new Set<number>([
  ErrorCode.MESSAGE_TOO_LARGE,
  ErrorCode.RECORD_LIST_TOO_LARGE,
  ErrorCode.INVALID_RECORD,
  ErrorCode.INVALID_TIMESTAMP,
]);
/** After these the batch may be in the log all the same. */
const UNCERTAIN = new Set<number>([
  ErrorCode.UNKNOWN_SERVER_ERROR,
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.REQUEST_TIMED_OUT,
  ErrorCode.KAFKA_STORAGE_ERROR,
  ErrorCode.NOT_ENOUGH_REPLICAS_AFTER_APPEND,
]);

export interface Batch {
  /** Uncompressed, and without a producer. */
  bytes: Buffer;
  /** The caller's number for each record. */
  tags: number[];
  /** As it was first sent, which is how a retry must look. */
  sent?: Buffer;
  isInDoubt?: boolean;
}

/** By partition: the batches that are not acknowledged yet, in order. */
export type Round = Map<number, Batch[]>;

/** The broker will not take the record with this tag. */
export class RecordRefused extends VarveError {
  readonly tag: number;
  readonly errorCode: number;

  constructor(tag: number, { errorCode, errorMessage, recordErrors }: Reply) {
    const reason = recordErrors[0]?.batchIndexErrorMessage ?? errorMessage ?? "The topic's settings do not allow it.";
    super('usage', `The broker answered ${errorName(errorCode)}. ${reason.replace(/\.?$/, '.')}`);
    this.tag = tag;
    this.errorCode = errorCode;
  }
}

function halves({ bytes, tags }: Batch): Batch[] {
  const record = new RecordCursor(bytes);
  return [tags.slice(0, tags.length >> 1), tags.slice(tags.length >> 1)].map((half) => {
    const builder = new BatchBuilder();
    while (builder.count < half.length && record.next()) builder.add(copyOf(record), record.createTime);
    return { bytes: builder.finish(), tags: half };
  });
}

/**
 * Writes batches exactly once, as an idempotent producer. A partition has one batch in flight, so neither a retry nor
 * a new leader can change their order.
 */
export class Sender {
  written = 0;
  lastWrittenTag = 0;
  /** Whether the topic replaced the records' times with its own. */
  wasRestamped = false;
  readonly #client: TopicClient;
  readonly #compression: Compression;
  readonly #sequences = new Map<number, number>();
  #identity: { producerId: number; producerEpoch: number } | undefined;

  constructor(client: TopicClient, compression: Compression) {
    this.#client = client;
    this.#compression = compression;
  }

  /** Takes each batch out of the round when it is acknowledged. So after a failure, the round is what is not. */
  async send(round: Round): Promise<void> {
    const client = this.#client;
    this.#identity ??= await client.retry(async () => {
      const reply = await client.call(client.anyBroker, InitProducerId, 1, { transactionalId: null });
      const cure = 'Sign in with --user NAME as a user who has Write on the topic.';
      const isDenied = reply.errorCode === ErrorCode.CLUSTER_AUTHORIZATION_FAILED;
      checkCode(reply.errorCode, 'a new producer', isDenied ? cure : undefined);
      return reply;
    });
    const refusals: RecordRefused[] = [];
    const stuck = new Set<number>();
    const open = (): number[] => [...round.keys()].filter((partition) => !stuck.has(partition));
    while (open().length > 0) {
      await client.retry(async () => {
        const requests = [...client.byLeader(open(), Number)].map(async ([leader, partitions]) => {
          const replies = await this.#request(leader, partitions, round);
          const failed = replies.filter((reply) => !this.#settle(reply, round));
          for (const reply of failed.filter(({ errorCode }) => OF_A_RECORD.has(errorCode))) {
            refusals.push(new RecordRefused(round.get(reply.index)![0]!.tags[0]!, reply));
            stuck.add(reply.index);
          }
          const fault = failed.find(({ index }) => !stuck.has(index));
          if (fault) checkCode(fault.errorCode, `partition ${fault.index} of ${client.topic}`, fault.errorMessage);
        });
        // Every reply is waited for, so that what is reported as written is all that was.
        for (const outcome of await Promise.allSettled(requests))
          if (outcome.status === 'rejected') throw outcome.reason;
      });
    }
    const [first] = refusals.sort((a, b) => a.tag - b.tag);
    if (first) throw first;
  }

  async #request(leader: string | undefined, partitions: number[], round: Round): Promise<Reply[]> {
    const batches = partitions.map((partition) => round.get(partition)![0]!);
    const partitionData = partitions.map((index, i) => ({
      index,
      records: (batches[i]!.sent ??= this.#stamp(index, batches[i]!.bytes)),
    }));
    const topicData = [{ name: this.#client.topic, partitionData }];
    try {
      const request = { acks: -1, timeoutMs: BROKER_WAIT_MS, topicData };
      const replies = (await this.#client.call(leader, Produce, 8, request)).responses[0]?.partitionResponses;
      if (replies?.length === partitions.length) return replies;
      throw new VarveError('unavailable', 'The broker left out a partition.');
    } catch (error) {
      const wasSent = leader !== undefined && systemCode((error as Error).cause) !== 'ECONNREFUSED';
      for (const batch of batches) batch.isInDoubt ||= wasSent;
      throw error;
    }
  }

  #stamp(partition: number, bytes: Buffer): Buffer {
    const compression = this.#compression;
    const batch =
      compression === Compression.none ? bytes : withRecords(bytes, bytes.subarray(BATCH_HEADER_BYTES), compression);
    writeInt64(batch, this.#identity!.producerId, BatchField.producerId);
    batch.writeInt16BE(this.#identity!.producerEpoch, BatchField.producerEpoch);
    batch.writeInt32BE(this.#sequences.get(partition) ?? 0, BatchField.baseSequence);
    updateBatchCrc(batch);
    return batch;
  }

  /** Returns whether the partition got further. */
  #settle({ index, errorCode, logAppendTimeMs }: Reply, round: Round): boolean {
    const batches = round.get(index)!;
    const batch = batches[0]!;
    const count = batch.tags.length;
    if (errorCode === ErrorCode.NONE || errorCode === ErrorCode.DUPLICATE_SEQUENCE_NUMBER) {
      this.#sequences.set(index, ((this.#sequences.get(index) ?? 0) + count) & SEQUENCE_MASK);
      this.written += count;
      this.lastWrittenTag = Math.max(this.lastWrittenTag, batch.tags.at(-1)!);
      this.wasRestamped ||= logAppendTimeMs >= 0;
      batches.shift();
      if (batches.length === 0) round.delete(index);
      return true;
    }
    batch.isInDoubt ||= UNCERTAIN.has(errorCode);
    if (!OF_A_RECORD.has(errorCode) || count === 1) return false;
    batches.splice(0, 1, ...halves(batch));
    return true;
  }
}
