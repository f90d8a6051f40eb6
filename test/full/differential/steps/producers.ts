import * as api from '../../../../src/protocol/generated/messages.ts';
import { markersWritten } from '../settle.ts';
import type { World } from '../world.ts';

/** Neither broker gives this out. */
export const UNKNOWN_PRODUCER_ID = 9_000_000_000;
/** No transaction times out during a sequence. */
export const TRANSACTION_TIMEOUT_MS = 600_000;

/** A producer as a request names it. */
export interface Claim {
  transactionalId: string;
  producerId: number;
  producerEpoch: number;
}

export interface Producer {
  transactionalId: string | null;
  producerId: number;
  producerEpoch: number;
  /** For each partition that it wrote to in this epoch, under "TOPIC-ID PARTITION". */
  written: Map<string, { nextSequence: number; retries: Buffer[] }>;
}

export async function settleTransaction({ pair }: World, transactionalId: string | null) {
  if (transactionalId) await Promise.all([pair.kafka, pair.varve].map((side) => markersWritten(side, transactionalId)));
}

export function adoptEpoch(producer: Producer, { producerId, producerEpoch }: Omit<Claim, 'transactionalId'>) {
  if (producerId === producer.producerId && producerEpoch === producer.producerEpoch) return;
  Object.assign(producer, { producerId, producerEpoch, written: new Map() });
}

/** `key` is a transactional id, or else only tells one idempotent producer from another. */
export async function initProducer(world: World, key: string, version: number, change: object = {}) {
  const transactionalId = world.transactionalIds.includes(key) ? key : null;
  const request = { transactionalId, transactionTimeoutMs: TRANSACTION_TIMEOUT_MS, ...change };
  const reply = await world.pair.ask(api.InitProducerId, version, request);
  await settleTransaction(world, transactionalId);
  if (reply?.errorCode !== 0) return;
  const { producerId, producerEpoch } = reply;
  // A retried request gets the same epoch again, whose sequences go on.
  const known = world.producers.get(key);
  if (known?.producerId === producerId && known.producerEpoch === producerEpoch) return;
  world.producers.set(key, { transactionalId, producerId, producerEpoch, written: new Map() });
}

export async function producerFor(world: World, key: string) {
  if (!world.producers.has(key)) await initProducer(world, key, world.version(api.InitProducerId));
  return world.producers.get(key)!;
}

export function transactionalProducer(world: World) {
  return producerFor(world, world.random.pick(world.transactionalIds));
}

export function ownClaim({ transactionalId, producerId, producerEpoch }: Producer): Claim {
  return { transactionalId: transactionalId!, producerId, producerEpoch };
}

/** Now and then with a wrong producer id or epoch. */
export function writerClaim({ random }: World, producer: Producer): Claim {
  const epochs = [-2, -1, 1].map((change) => ({ producerEpoch: Math.max(producer.producerEpoch + change, 0) }));
  return {
    ...ownClaim(producer),
    ...random.mostly({}, ...epochs, { producerId: UNKNOWN_PRODUCER_ID + Number(!producer.transactionalId) }),
  };
}

/** The same, or with a wrong transactional id. Only the coordinator is sure to look at that in Kafka. */
export function claim(world: World, producer: Producer): Claim {
  const wrong = [`${world.prefix}absent`, ''].map((transactionalId) => ({ ...ownClaim(producer), transactionalId }));
  return world.random.nearlyAlways(writerClaim(world, producer), ...wrong);
}

export function addPartitions(world: World, version: number, who: Claim, places = world.places()) {
  const topics = places.map(({ name, indexes }) => ({ name, partitions: indexes }));
  return world.pair.ask(api.AddPartitionsToTxn, version, {
    transactions: [{ ...who, topics, verifyOnly: world.random.percent(25) }],
    v3AndBelowTransactionalId: who.transactionalId,
    v3AndBelowProducerId: who.producerId,
    v3AndBelowProducerEpoch: who.producerEpoch,
    v3AndBelowTopics: topics,
  });
}
