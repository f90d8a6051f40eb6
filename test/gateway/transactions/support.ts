import { committedBatches } from '../../../src/client/committed-batches.ts';
import type { Connection } from '../../../src/client/connection.ts';
import { Attribute, batchEndOffset, splitBatches } from '../../../src/protocol/batch.ts';
import { errorName } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { batchOf, recordsIn } from '../../support/records.ts';
import { fetchFrom, listOffset, partitionsOf } from '../records/support.ts';

export const PROTOCOLS = ['older', 'KIP-890'] as const;
export const TIMEOUT_MS = 600_000;

/** A transactional producer of the topic `t` and the group `g`. Its requests give their error's name. */
export class Transactor {
  wire: Connection;
  readonly transactionalId: string;
  readonly protocol: (typeof PROTOCOLS)[number];
  producerId = -1;
  producerEpoch = -1;
  #sequences = new Map<string, number>();

  constructor(wire: Connection, protocol: Transactor['protocol'] = 'KIP-890', transactionalId = 'x') {
    this.wire = wire;
    this.protocol = protocol;
    this.transactionalId = transactionalId;
  }

  static async start(...args: ConstructorParameters<typeof Transactor>) {
    const transactor = new Transactor(...args);
    await transactor.init();
    return transactor;
  }

  get sender() {
    return { transactionalId: this.transactionalId, producerId: this.producerId, producerEpoch: this.producerEpoch };
  }

  /** Itself as it is now, to send what is delayed on the way. */
  copy(wire = this.wire) {
    const copy = Object.assign(new Transactor(wire, this.protocol), this.sender);
    copy.#sequences = new Map(this.#sequences);
    return copy;
  }

  async init(version = 5) {
    const request = { ...this.sender, transactionTimeoutMs: TIMEOUT_MS };
    return this.#adopt(await this.wire.call(api.InitProducerId, version, request));
  }

  async add(partitions: number[], version = 3, name = 't') {
    const reply = await this.wire.call(api.AddPartitionsToTxn, version, {
      v3AndBelowTransactionalId: this.transactionalId,
      v3AndBelowProducerId: this.producerId,
      v3AndBelowProducerEpoch: this.producerEpoch,
      v3AndBelowTopics: [{ name, partitions }],
    });
    return reply.resultsByTopicV3AndBelow[0].resultsByPartition.map((each) => errorName(each.partitionErrorCode));
  }

  /** One Produce request with the value for each of the partitions. */
  async produce(value: string, partitions = [0], version = this.protocol === 'older' ? 11 : 12) {
    const keyOf = (index: number) => `${this.producerId} ${this.producerEpoch} ${index}`;
    const next = (index: number) => this.#sequences.get(keyOf(index)) ?? 0;
    const partitionData = partitions.map((index) => ({
      index,
      records: batchOf([value], { ...this.sender, attributes: Attribute.transactional, baseSequence: next(index) }),
    }));
    const request = { ...this.sender, acks: -1, timeoutMs: 30_000, topicData: [{ name: 't', partitionData }] };
    const results = (await this.wire.call(api.Produce, version, request)).responses[0].partitionResponses;
    for (const { index, errorCode } of results) if (!errorCode) this.#sequences.set(keyOf(index), next(index) + 1);
    return errorName(results.find(({ errorCode }) => errorCode)?.errorCode ?? 0);
  }

  async send(value: string, partitions = [0]) {
    if (this.protocol === 'older') await this.add(partitions);
    return this.produce(value, partitions);
  }

  async commitOffset(offset: number, version = this.protocol === 'older' ? 4 : 5, overrides = {}, topicId = undefined) {
    const topics = [{ name: 't', topicId, partitions: [{ partitionIndex: 0, committedOffset: BigInt(offset) }] }];
    const request = { ...this.sender, groupId: 'g', topics, ...overrides };
    return errorName((await this.wire.call(api.TxnOffsetCommit, version, request)).topics[0].partitions[0].errorCode);
  }

  async addOffsets(version = 4) {
    return errorName((await this.wire.call(api.AddOffsetsToTxn, version, { ...this.sender, groupId: 'g' })).errorCode);
  }

  async sendOffset(offset: number) {
    if (this.protocol === 'older') await this.addOffsets();
    return this.commitOffset(offset);
  }

  async end(committed: boolean, version = this.protocol === 'older' ? 4 : 5) {
    return this.#adopt(await this.wire.call(api.EndTxn, version, { ...this.sender, committed }));
  }

  #adopt({ errorCode, producerId, producerEpoch }) {
    if (producerId >= 0) Object.assign(this, { producerId, producerEpoch });
    return errorName(errorCode);
  }
}

/** The values of a partition of `t` that a `read_committed` consumer is given. */
export async function readCommitted(wire: Connection, partition = 0, from = 0, partitionMaxBytes = 1 << 20) {
  const values: string[] = [];
  for (let next = from; ;) {
    const options = { isolationLevel: 1, maxWaitMs: 0, query: { partitionMaxBytes } };
    const [fetched] = partitionsOf(await fetchFrom(wire, { [partition]: next }, options));
    if (fetched.errorCode) throw new Error(errorName(fetched.errorCode));
    for (const batch of committedBatches(fetched)) values.push(...recordsIn(batch).map(({ value }) => value));
    for (const batch of splitBatches(fetched.records)) next = batchEndOffset(batch);
    if (next >= fetched.lastStableOffset) return values;
  }
}

/** A partition's last stable offset and its end. */
export async function ends(wire: Connection, partitionIndex = 0) {
  const at = async (isolationLevel: number) => {
    const topics = [{ name: 't', partitions: [{ partitionIndex, timestamp: -1 }] }];
    return (await wire.call(api.ListOffsets, 8, { replicaId: -1, isolationLevel, topics })).topics[0].partitions[0];
  };
  return [(await at(1)).offset, (await listOffset(wire, -1, { partitionIndex })).offset];
}

/** The offset of `g`, or its error's name. */
export async function committedOffset(wire: Connection, requireStable = true) {
  const request = { groupId: 'g', requireStable, topics: [{ name: 't', partitionIndexes: [0] }] };
  const [{ errorCode, committedOffset }] = (await wire.call(api.OffsetFetch, 7, request)).topics[0].partitions;
  return errorCode ? errorName(errorCode) : Number(committedOffset);
}

export async function describe(wire: Connection, id = 'x') {
  return (await wire.call(api.DescribeTransactions, 0, { transactionalIds: [id] })).transactionStates[0];
}
