// How partitions come into a transaction, and the check that a write's partition has.
import { ErrorCode } from '../../protocol/errors.ts';
import type { TransactionMachine } from './machine.ts';
import type { Sender } from './request.ts';
import { FENCING_EPOCH, isPrepared, type PartitionSet, type Transaction } from './transaction.ts';

/** Every change records all of a transaction's partitions. This is about a million of them. */
const MAX_PARTITIONS_BYTES = 4 * 1024 * 1024;

export interface TopicPartitions {
  name: string;
  partitions: readonly number[];
}

/** A producer's write to one partition. */
export interface Claim extends Sender {
  topic: string;
  partition: number;
  /** Set by the first check that passes, so that a write which then has to wait stays out of later transactions. */
  transaction?: object;
}

function identify(machine: TransactionMachine, sender: Sender): Transaction | ErrorCode {
  if (sender.transactionalId === '') return ErrorCode.INVALID_REQUEST;
  const known = machine.transactions.get(sender.transactionalId);
  if (!known) return ErrorCode.INVALID_PRODUCER_ID_MAPPING;
  if (sender.producerId === known.nextProducerId && sender.producerId >= 0) return ErrorCode.CONCURRENT_TRANSACTIONS;
  if (sender.producerId !== known.producerId) return ErrorCode.INVALID_PRODUCER_ID_MAPPING;
  const isCurrent = sender.producerEpoch === known.producerEpoch && known.producerEpoch !== FENCING_EPOCH;
  return isCurrent ? known : ErrorCode.PRODUCER_FENCED;
}

/** Adds partitions that the caller found to exist, and begins a transaction if none is ongoing. */
export function enlist(
  machine: TransactionMachine,
  sender: Sender,
  topics: readonly TopicPartitions[],
  bumpsEpoch: boolean,
): ErrorCode {
  const known = identify(machine, sender);
  if (typeof known === 'number') return known;
  if (isPrepared(known)) return ErrorCode.CONCURRENT_TRANSACTIONS;
  const isOngoing = known.state === 'Ongoing';
  const partitions = union(known.partitions, topics);
  if (isOngoing && partitions === known.partitions) return ErrorCode.NONE;
  if (sizeBytes(partitions) > MAX_PARTITIONS_BYTES) return ErrorCode.INVALID_REQUEST;
  const startedAtMs = isOngoing ? known.startedAtMs : machine.context.now();
  machine.update(sender.transactionalId, { state: 'Ongoing', partitions, startedAtMs, bumpsEpoch });
  return ErrorCode.NONE;
}

/** TRANSACTION_ABORTABLE says that the producer is the right one, and the partition not in an ongoing transaction. */
export function verify(machine: TransactionMachine, claim: Claim): ErrorCode {
  const known = identify(machine, claim);
  if (typeof known === 'number') return known;
  const ongoing = machine.ongoing(claim.transactionalId);
  const isEnlisted = ongoing && known.partitions.get(claim.topic)?.has(claim.partition);
  return isEnlisted && (claim.transaction ??= ongoing) === ongoing ? ErrorCode.NONE : ErrorCode.TRANSACTION_ABORTABLE;
}

/** The same object if nothing is new. */
function union(known: PartitionSet, topics: readonly TopicPartitions[]): PartitionSet {
  const grown = new Map<string, Set<number>>();
  for (const { name, partitions } of topics) {
    for (const index of partitions) {
      if (known.get(name)?.has(index)) continue;
      grown.set(name, (grown.get(name) ?? new Set(known.get(name))).add(index));
    }
  }
  return grown.size === 0 ? known : new Map([...known, ...grown]);
}

function sizeBytes(partitions: PartitionSet): number {
  let total = 0;
  for (const [name, indexes] of partitions) total += name.length + 4 * (2 + indexes.size);
  return total;
}
