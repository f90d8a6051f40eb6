import type { Catalog } from '../../catalog/catalog.ts';
import { buildMarker } from '../../protocol/control-batch.ts';
import { ErrorCode, KafkaError, refusal } from '../../protocol/errors.ts';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../../storage/internal-topics.ts';
import type { Topic, Topics } from '../../storage/topics.ts';
import type { Peers } from '../peers/peers.ts';
import { peerName } from '../peers/topic-names.ts';
import { writeMarker, type MarkerOrder, type MarkerParts } from './markers.ts';
import { BUMPING_VERSION, type Transaction } from './transaction.ts';

interface Parts extends MarkerParts {
  catalog: Pick<Catalog, 'topicLike'>;
  topics: Pick<Topics, 'byName'>;
  groups: MarkerParts['groups'] & { prepare(): Promise<void> };
  peers: Peers;
}

/** Written, or the partition has the producer at a later epoch, which leaves nothing to end. */
const ENDED: number[] = [ErrorCode.NONE, ErrorCode.INVALID_PRODUCER_EPOCH];
/** These send a marker on to whoever leads its partition now. */
const MOVED: number[] = [
  ErrorCode.NOT_LEADER_OR_FOLLOWER,
  ErrorCode.NOT_COORDINATOR,
  ErrorCode.UNKNOWN_TOPIC_OR_PARTITION,
];

/** By topic name: the partitions that still lack their marker. */
type Owed = Map<string, Set<number>>;

/** Takes the markers of this gateway's prepared transactions to their partitions, wherever those are. */
export class MarkerDelivery {
  readonly #parts: Parts;
  #states: Topic | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  /**
   * Resolves once the markers of this gateway have their places in its journal, and all others are durable. It goes on
   * for as long as this gateway leads `shard`. It does no harm to begin again after a failure.
   */
  async deliver(transaction: Transaction, shard: number): Promise<void> {
    const { topics, log, peers } = this.#parts;
    const states = (this.#states ??= (await topics.byName(TRANSACTIONS_TOPIC.name))!);
    const coordinatorEpoch = log.epochOf(states, shard);
    const refuse = (): ErrorCode =>
      !peers.isStopped && log.placement.leads(states, shard) && log.epochOf(states, shard) === coordinatorEpoch
        ? ErrorCode.NONE
        : ErrorCode.NOT_COORDINATOR;
    const { producerId, producerEpoch, bumpsEpoch, state, partitions } = transaction;
    const commits = state === 'PrepareCommit';
    const order = { producerId, producerEpoch, bumpsEpoch, commits, coordinatorEpoch, refuse };
    const owed: Owed = new Map(Array.from(partitions, ([name, indexes]) => [name, new Set(indexes)]));
    for (let failureCount = 1; !(await this.#round(order, owed)); failureCount++) {
      await peers.pause(failureCount);
      if (refuse()) throw new KafkaError(ErrorCode.NOT_COORDINATOR);
    }
  }

  /** Returns whether none is owed any more. */
  async #round(order: MarkerOrder, owed: Owed): Promise<boolean> {
    const { log, clock } = this.#parts;
    const remote = new Map<number, Map<Topic, number[]>>();
    for (const [name, indexes] of owed) {
      const topic = await this.#existing(name, indexes);
      if (!topic) continue;
      const local: number[] = [];
      for (const index of indexes) {
        if (index >= topic.partitionCount) continue;
        if (log.placement.leads(topic, index)) {
          local.push(index);
          continue;
        }
        const { nodeId } = log.placement.leaderOf(topic, index);
        const places = remote.get(nodeId) ?? new Map<Topic, number[]>();
        if (!places.get(topic)?.push(index)) remote.set(nodeId, places.set(topic, [index]));
      }
      await log.partitions.load(topic, local);
      const batch = buildMarker(order, order, clock.now());
      for (const index of local) if (await this.#writeHere([topic, index], order, batch)) indexes.delete(index);
    }
    if (remote.size > 0) {
      // No other journal may hold a marker before this one holds the decision.
      await log.appender.synced();
      await Promise.all(Array.from(remote, ([nodeId, places]) => this.#send(nodeId, places, order, owed)));
    }
    return [...owed.values()].every(({ size }) => size === 0);
  }

  /** Strikes off the partitions that were deleted. Only the catalog can say so: memory may lag behind it. */
  async #existing(name: string, indexes: Set<number>): Promise<Topic | undefined> {
    const { catalog, topics, groups } = this.#parts;
    // The transaction's offsets may be waiting for their topic to be created.
    if (name === OFFSETS_TOPIC.name) await groups.prepare();
    const topic = await topics.byName(name);
    if (topic && [...indexes].every((index) => index < topic.partitionCount)) return topic;
    const row = await catalog.topicLike(name);
    for (const index of indexes) if (row?.name !== name || index >= row.partitionCount) indexes.delete(index);
    return topic;
  }

  async #writeHere(place: [Topic, number], order: MarkerOrder, batch: Buffer): Promise<boolean> {
    try {
      await writeMarker(this.#parts, place, order, batch);
      return true;
    } catch (error) {
      const { code } = refusal(error);
      if (!ENDED.includes(code) && !MOVED.includes(code)) throw error;
      return ENDED.includes(code);
    }
  }

  async #send(nodeId: number, places: Map<Topic, number[]>, order: MarkerOrder, owed: Owed): Promise<void> {
    const { producerId, producerEpoch, coordinatorEpoch, commits, bumpsEpoch } = order;
    const marking = {
      ...{ producerId, producerEpoch, coordinatorEpoch, transactionResult: commits },
      transactionVersion: bumpsEpoch ? BUMPING_VERSION : 0,
      topics: Array.from(places, ([topic, partitionIndexes]) => ({ name: peerName(topic), partitionIndexes })),
    };
    const peer = this.#parts.peers.get(nodeId);
    const codes = await peer?.mark(marking).catch(() => undefined);
    if (!codes) return;
    let position = 0;
    for (const [{ name }, indexes] of places) {
      for (const index of indexes) if (ENDED.includes(codes[position++]!)) owed.get(name)!.delete(index);
    }
  }
}
