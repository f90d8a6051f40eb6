import type { WriteClaim } from '../../../coordinator/transactions/write-checks.ts';
import { BatchField, batchProducerId } from '../../../protocol/batch.ts';
import { isTransactional } from '../../../protocol/control-batch.ts';
import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import type { Partition } from '../../../storage/partition.ts';
import type { Services } from '../../handler.ts';
import { isPassing, writeCode } from './codes.ts';

const FIRST_WITH_ABORTABLE = 11;
/** KIP-890: no AddPartitionsToTxn comes first. */
const FIRST_TO_ENLIST = 12;

export function claimOf(transactionalId: string | null, { topic, id }: Partition, batch: Buffer): WriteClaim {
  if (transactionalId === null) {
    throw new KafkaError(ErrorCode.TRANSACTIONAL_ID_AUTHORIZATION_FAILED, 'The request names no transactional id.');
  }
  const producerId = batchProducerId(batch);
  const producerEpoch = batch.readInt16BE(BatchField.producerEpoch);
  return { transactionalId, producerId, producerEpoch, topic: topic.name, partition: id.partition };
}

/** Whether a transactional batch may be appended in this tick. False calls for `admit`. Throws if it never may. */
export function isVerified(claim: WriteClaim, partition: Partition, services: Services, version: number): boolean {
  const code = services.writeChecks.verify(claim, partition, version >= FIRST_TO_ENLIST);
  if (code) throw produceError(code, version);
  return code !== undefined;
}

/** Refuses a batch that has overtaken one that is to be sent again. With KIP-890, each epoch starts at sequence 0. */
export function checkFirstSequence(partition: Partition, batch: Buffer, services: Services, version: number): void {
  if (services.firstSequences.doubts(partition, batch)) {
    throw new KafkaError(ErrorCode.NOT_ENOUGH_REPLICAS, 'An earlier batch may be on its way from the former leader.');
  }
  if (!services.firstSequences.admits(partition, batch)) {
    throw new KafkaError(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, 'An earlier batch has yet to be sent again.');
  }
  if (version < FIRST_TO_ENLIST || !isTransactional(batch) || batch.readInt32BE(BatchField.baseSequence) === 0) return;
  if (partition.knownProducers?.all.has(batchProducerId(batch))) return;
  throw new KafkaError(ErrorCode.OUT_OF_ORDER_SEQUENCE_NUMBER, "A producer's first batch must have sequence 0.");
}

/** Readies `isVerified` for one producer's claims, which are enlisted in one record. Resolves to the refusal, if any. */
export async function admit(
  claims: WriteClaim[],
  { writeChecks }: Services,
  version: number,
): Promise<KafkaError | undefined> {
  const code = await writeChecks.admit(claims, version >= FIRST_TO_ENLIST);
  return code ? produceError(code, version) : undefined;
}

function produceError(code: ErrorCode, version: number): KafkaError {
  if (code === ErrorCode.CONCURRENT_TRANSACTIONS && version >= FIRST_TO_ENLIST) return new KafkaError(code);
  // As in Kafka: producers retry on this code, and know none of a coordinator's.
  if (isPassing(code)) return new KafkaError(ErrorCode.NOT_ENOUGH_REPLICAS, 'The transaction cannot be checked now.');
  const message = code === ErrorCode.TRANSACTION_ABORTABLE ? 'The partition is not in an open transaction.' : undefined;
  return new KafkaError(writeCode(code, version >= FIRST_WITH_ABORTABLE), message);
}
