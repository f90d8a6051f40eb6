import assert from 'node:assert/strict';
import { Attribute, Compression } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { InitProducerId, Produce } from '../../../src/protocol/generated/messages.ts';
import { at } from '../model/audit.ts';
import { place, valueOf, type Batch, type Transaction } from '../model/history.ts';
import type { Clients, Target } from './client.ts';

const KEYS = ['a', 'b', 'c', 'd', 'e', 'f'];
export const TRANSACTION_TIMEOUT_MS = 5000;

/** Plain until it has been given an id. */
export class Producer {
  transactionalId: string | null = null;
  version = 11;
  producerId = -1;
  producerEpoch = -1;
  readonly #clients: Clients;
  readonly #maxValueBytes: number;
  readonly #sequences = new Map<string, number>();

  constructor(clients: Clients, maxValueBytes: number) {
    this.#clients = clients;
    this.#maxValueBytes = maxValueBytes;
  }

  get sender() {
    return { transactionalId: this.transactionalId!, producerId: this.producerId, producerEpoch: this.producerEpoch };
  }

  /** Starts afresh, as a new instance of its program. */
  async init(): Promise<boolean> {
    const { transactionalId } = this;
    const error = await this.#clients.insist(async (gateway) => {
      const request = {
        transactionalId,
        transactionTimeoutMs: TRANSACTION_TIMEOUT_MS,
        producerId: -1,
        producerEpoch: -1,
      };
      const reply = await gateway.call(InitProducerId, 5, request);
      if (reply?.errorCode !== 0) return reply?.errorCode;
      ({ producerId: this.producerId, producerEpoch: this.producerEpoch } = reply);
      const { producerIds } = this.#clients.site.history;
      assert(transactionalId || !producerIds.has(reply.producerId), `Producer id ${reply.producerId} is given twice`);
      producerIds.add(reply.producerId);
      return 0;
    });
    return this.#clients.succeeded('InitProducerId', error);
  }

  /** Sends a new batch, and returns its error's name. One with a producer id is sent again until that is final. */
  async send([topic, partition]: Target, transaction?: Transaction): Promise<string | undefined> {
    const { world } = this.#clients;
    const { dice } = world;
    const records = Array.from({ length: 1 + dice.below(4) }, () => ({
      key: dice.oneOf(KEYS),
      valueSize: dice.chance(0.1) ? -1 : 24 + dice.below(this.#maxValueBytes),
    }));
    const id = world.next();
    const timestamp = world.clock.now();
    const headers = [{ key: 'batch', value: Buffer.from(String(id)) }];
    const stream = `${this.producerId} ${this.producerEpoch} ${topic.name} ${partition.index}`;
    const baseSequence = this.producerId < 0 ? -1 : (this.#sequences.get(stream) ?? 0);
    const compression = dice.chance(0.1) ? Compression.lz4 : Compression.none;
    const bytes = buildBatch(
      records.map(({ key }, i) => ({
        key: Buffer.from(key),
        value: valueOf(topic, { id, records }, i),
        headers,
        timestamp,
      })),
      { ...this.sender, baseSequence, compression, attributes: transaction ? Attribute.transactional : 0 },
    );
    const batch: Batch = { id, askedAt: id, timestamp, records, sizeBytes: bytes.length, transaction };
    partition.batches.set(id, batch);
    const topicData = [{ name: topic.name, partitionData: [{ index: partition.index, records: bytes }] }];
    const request = { ...this.sender, acks: dice.oneOf([1, -1]), timeoutMs: 1000, topicData };

    return this.#clients.insist(
      async (gateway) => {
        batch.absentAt = undefined;
        const result = (await gateway.call(Produce, this.version, request))?.responses[0].partitionResponses[0];
        if (result?.errorCode !== 0) return result?.errorCode;
        at(`${topic.name}-${partition.index}`, () => place(partition, batch, result.baseOffset, world.next()));
        this.#sequences.set(stream, baseSequence + records.length);
        world.count('records acknowledged', records.length);
        return 0;
      },
      this.producerId < 0 ? 1 : undefined,
    );
  }
}

export function produce(clients: Clients, producer: Producer, isIdempotent: boolean): Promise<void> {
  let needsId = isIdempotent;
  return clients.repeat(250, async () => {
    if (needsId && !(await producer.init())) return;
    const target = clients.target();
    const isSent = !target || clients.succeeded('Produce', await producer.send(target), target[0]);
    needsId = isIdempotent && !isSent;
  });
}
