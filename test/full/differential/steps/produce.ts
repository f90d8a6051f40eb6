import { Attribute } from '../../../../src/protocol/batch.ts';
import * as api from '../../../../src/protocol/generated/messages.ts';
import type { Step, World } from '../world.ts';
import { randomBatch } from './batches.ts';
import { addPartitions, ownClaim, producerFor, transactionalProducer, writerClaim } from './producers.ts';
import type { Claim, Producer } from './producers.ts';
import { TIMEOUT_MS } from './topics.ts';

/** From this version a write adds its partition to the transaction itself (KIP-890). */
const FIRST_TO_ADD_PARTITIONS = 12;

function chooseProducer(world: World) {
  const kind = world.random.below(world.isOld ? 3 : 10);
  if (kind < 3) return undefined;
  return kind < 5 ? producerFor(world, 'idempotent') : transactionalProducer(world);
}

function nextBatch(world: World, version: number, key: string, producer?: Producer, who?: Claim) {
  const { random } = world;

  if (!producer) return { ...randomBatch(world, {}, version), baseSequence: -1 };
  const { nextSequence = 0, retries = [] } = producer.written.get(key) ?? {};
  const hasWritten = retries.length > 0 && isOwn(who!, producer);
  if (hasWritten && random.percent(15))
    return { records: random.pick(retries), count: 0, baseSequence: -1, isRetry: true };
  // Until a transaction has written to a partition, Kafka holds it to the lowest sequence that it tried there.
  const tooLow = producer.transactionalId && !hasWritten ? [] : [0, -1];
  const mayRefuseOrNot = producer.transactionalId && version >= FIRST_TO_ADD_PARTITIONS && !hasWritten;
  const baseSequence = random.nearlyAlways(nextSequence, nextSequence + (mayRefuseOrNot ? 0 : 3), ...tooLow);

  const attributes = producer.transactionalId && (!hasWritten || random.percent(95)) ? Attribute.transactional : 0;
  return { ...randomBatch(world, { ...who, baseSequence, attributes }, version), baseSequence };
}

function isOwn({ producerId, producerEpoch }: Claim, producer: Producer) {
  return producerId === producer.producerId && producerEpoch === producer.producerEpoch;
}

export const produceSteps: Record<string, Step> = {
  async Produce(world, version) {
    const { random } = world;
    const producer = await chooseProducer(world);
    const who = producer && writerClaim(world, producer);
    const transactionalId = producer?.transactionalId ?? null;
    const places = world.places();
    if (transactionalId && version < FIRST_TO_ADD_PARTITIONS && random.percent(85)) {
      await addPartitions(world, world.version(api.AddPartitionsToTxn, 0, 3), ownClaim(producer!), places);
    }
    const topicData = places.map(({ name, topicId, indexes }) => ({
      name,
      topicId,
      partitionData: indexes.map((index) => ({
        index,
        ...nextBatch(world, version, `${topicId} ${index}`, producer, who),
      })),
    }));
    const acks = producer ? -1 : random.nearlyAlways(random.pick([-1, -1, 1, 1, 0]), 2);
    const reply = await world.pair.ask(api.Produce, version, {
      transactionalId,
      acks,
      timeoutMs: TIMEOUT_MS,
      topicData,
    });

    for (const { name, topicId, partitionData } of topicData) {
      const results = reply?.responses.find((topic) => topic.name === name || topic.topicId === topicId);
      for (const { index, count, records, baseSequence } of partitionData) {
        const result = results?.partitionResponses.find((each) => each.index === index);
        if (result?.errorCode !== 0 || count === 0) continue;
        world.topic(name).endOffsets[index] = result.baseOffset + count;
        if (!producer || !isOwn(who!, producer)) continue;
        const key = `${topicId} ${index}`;
        const retries = [...(producer.written.get(key)?.retries ?? []), records];
        producer.written.set(key, { nextSequence: baseSequence + count, retries });
      }
    }
  },
};
