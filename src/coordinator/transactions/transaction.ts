// What is known of a transactional id, and its record in `__transaction_state`, in Kafka's format.
import { decodePrefixed, encodePrefixed } from '../../protocol/codec.ts';
import { TransactionLogKey, TransactionLogValue } from '../../protocol/generated/messages.ts';
import type { Producer, RecordFormat } from '../runtime/machine.ts';

/**
 * In the order of their numbers in a record. Kafka stores neither of the last two.
 * - `Empty`: the producer has its epoch and has begun nothing. A first partition leads to `Ongoing`.
 * - `Ongoing`: EndTxn, a timeout or a new producer leads to `PrepareCommit` or `PrepareAbort`.
 * - `PrepareCommit`, `PrepareAbort`: the outcome is decided, and the markers are being written.
 * - `CompleteCommit`, `CompleteAbort`: as `Empty`, but a retry of EndTxn is recognised.
 */
export const STATES = [
  'Empty',
  'Ongoing',
  'PrepareCommit',
  'PrepareAbort',
  'CompleteCommit',
  'CompleteAbort',
  'Dead',
  'PrepareEpochFence',
] as const;
export type TransactionState = (typeof STATES)[number];

/** No producer is given this epoch, so that there is always one left with which to fence it. */
export const FENCING_EPOCH = 0x7fff;
export const LAST_EPOCH = FENCING_EPOCH - 1;

/** By topic name. */
export type PartitionSet = ReadonlyMap<string, ReadonlySet<number>>;
export const NO_PARTITIONS: PartitionSet = new Map();

export interface Transaction extends Readonly<Producer> {
  readonly state: TransactionState;
  readonly partitions: PartitionSet;
  readonly timeoutMs: number;
  readonly startedAtMs: number;
  readonly updatedAtMs: number;
  /** Whether it runs by KIP-890's rule that each end raises the epoch. */
  readonly bumpsEpoch: boolean;
  /** The id whose epochs ran out before this one, or -1. */
  readonly previousProducerId: number;
  /** The id that takes over once the markers are written, or -1. */
  readonly nextProducerId: number;
  /** The epoch with which InitProducerId counts as a retry, or -1. A record has no room for it. */
  readonly lastEpoch: number;
}

export interface TransactionRecord {
  id: string;
  value: Transaction | null;
}

const KEY_PREFIX = 0;
const VALUE_VERSION = 1;
/** Kafka's `transaction.version` from which each end raises the epoch. */
export const BUMPING_VERSION = 2;

export function isPrepared({ state }: Transaction): boolean {
  return state === 'PrepareCommit' || state === 'PrepareAbort';
}

export function isOpen(transaction: Transaction): boolean {
  return transaction.state === 'Ongoing' || isPrepared(transaction);
}

function encodeValue(transaction: Transaction): Buffer {
  const { state, partitions } = transaction;
  const value = {
    ...transaction,
    transactionTimeoutMs: transaction.timeoutMs,
    transactionStatus: STATES.indexOf(state),
    transactionPartitions:
      state === 'Empty' ? null : Array.from(partitions, ([topic, indexes]) => ({ topic, partitionIds: [...indexes] })),
    transactionLastUpdateTimestampMs: transaction.updatedAtMs,
    transactionStartTimestampMs: transaction.startedAtMs,
    clientTransactionVersion: transaction.bumpsEpoch ? BUMPING_VERSION : 0,
  };
  return encodePrefixed(TransactionLogValue, value, VALUE_VERSION);
}

function decodeValue(bytes: Buffer): Transaction {
  const value = decodePrefixed(TransactionLogValue, bytes);
  const { producerId, producerEpoch, previousProducerId, nextProducerId } = value;
  const state = STATES[value.transactionStatus];
  if (!state) throw new Error(`there is no transaction state ${value.transactionStatus}`);
  const bumpsEpoch = value.clientTransactionVersion >= BUMPING_VERSION;
  const wasBumped = bumpsEpoch && state !== 'Empty' && state !== 'Ongoing';
  return {
    ...{ producerId, producerEpoch, previousProducerId, nextProducerId, state, bumpsEpoch },
    partitions: new Map(value.transactionPartitions?.map(({ topic, partitionIds }) => [topic, new Set(partitionIds)])),
    timeoutMs: value.transactionTimeoutMs,
    startedAtMs: value.transactionStartTimestampMs,
    updatedAtMs: value.transactionLastUpdateTimestampMs,
    lastEpoch: !wasBumped ? -1 : producerEpoch === 0 ? LAST_EPOCH : producerEpoch - 1,
  };
}

export const transactionRecordFormat: RecordFormat<TransactionRecord> = {
  encode: ({ id, value }) => ({
    key: encodePrefixed(TransactionLogKey, { transactionalId: id }, KEY_PREFIX),
    value: value && encodeValue(value),
  }),

  decode({ key, value }) {
    if (key.readInt16BE(0) !== KEY_PREFIX) return undefined;
    return { id: decodePrefixed(TransactionLogKey, key).transactionalId, value: value && decodeValue(value) };
  },
};
