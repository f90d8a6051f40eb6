import { firstSlotOf, NOBODY, SLOT_COUNT, standsBack } from '../catalog/cluster-rows.ts';
import type { ClusterView, GatewayRow, SlotRow } from '../catalog/cluster-rows.ts';
import type { Catalog } from '../catalog/catalog.ts';
import { addressOf } from '../catalog/endpoints.ts';
import type { Joined } from '../catalog/queries/gateway.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import type { Leader, Move, Node, Placement } from '../storage/placement.ts';
import type { ListedTopic } from '../storage/topic-listing.ts';
import type { Topic } from '../storage/topics.ts';
import type { Clock } from '../system/clock.ts';
import { Signal } from '../system/signal.ts';
import { within } from '../system/within.ts';

const SETTLE_MS = 1000;

interface Slot extends SlotRow {
  leader: Leader;
  isLed: boolean;
}

/** This gateway's view of the cluster. */
export class SlotPlacement implements Placement {
  readonly epoch: number;
  readonly self: Node;
  readonly secret: string;
  view: ClusterView;
  nodes: Node[] = [];
  moves: Move[] = [];
  /** Brings the view up to date. */
  catchUp: () => Promise<void> = () => Promise.resolve();
  readonly #catalog: Catalog;
  readonly #clock: Clock;
  readonly #listeners: (() => void)[] = [];
  readonly #changed = new Signal();
  /** The slots that it is handing over, with the leader epochs that it had them under. */
  readonly #leaving = new Map<number, number>();
  readonly #firstSlots = new WeakMap<ListedTopic, number>();
  #slots: Slot[] = [];
  #moved = new Map<string, Map<number, Slot>>();
  #isCutOff = false;

  constructor({ catalog, clock }: { catalog: Catalog; clock: Clock }, joined: Joined, address: Omit<Node, 'id'>) {
    this.#catalog = catalog;
    this.#clock = clock;
    this.epoch = joined.epoch;
    this.secret = joined.secret;
    this.self = { id: joined.nodeId, ...address };
    this.view = joined.view;
    this.#update();
  }

  get controllerId(): number {
    return (this.view.gateways.find(({ state }) => state === 'serving') ?? { nodeId: this.self.id }).nodeId;
  }

  get state(): GatewayRow['state'] {
    return this.view.gateways.find(({ epoch }) => epoch === this.epoch)?.state ?? 'fenced';
  }

  get ownSlots(): SlotRow[] {
    return this.view.slots.filter(({ owner }) => owner === this.epoch);
  }

  get isCutOff(): boolean {
    return this.#isCutOff;
  }

  slotOf(topic: ListedTopic, partition: number): Slot {
    return this.#moved.get(topic.id)?.get(partition) ?? this.#slots[this.#hashedSlot(topic, partition)]!;
  }

  leaderOf(topic: ListedTopic, partition: number): Leader {
    return this.slotOf(topic, partition).leader;
  }

  leads(topic: ListedTopic, partition: number): boolean {
    return this.slotOf(topic, partition).isLed;
  }

  isLeaving({ id, leaderEpoch }: SlotRow): boolean {
    return this.#leaving.get(id) === leaderEpoch;
  }

  async settle(): Promise<void> {
    const deadlineMs = this.#clock.now() + SETTLE_MS;
    await within(this.catchUp(), SETTLE_MS, this.#clock).catch(() => {});
    await this.until(() => this.#leaving.size === 0, deadlineMs - this.#clock.now());
  }

  /** Returns whether the view comes to that in time. */
  async until(holds: () => boolean, timeoutMs: number): Promise<boolean> {
    const deadlineMs = this.#clock.now() + timeoutMs;
    while (!holds() && this.#clock.now() < deadlineMs)
      await this.#changed.wait(this.#clock, deadlineMs - this.#clock.now());
    return holds();
  }

  onChanged(listener: () => void): void {
    this.#listeners.push(listener);
  }

  async move(topic: Topic, partition: number, nodeId: number | null): Promise<void> {
    await this.catchUp();
    const taker = this.view.gateways.find((each) => each.nodeId === nodeId && each.state === 'serving');
    if (nodeId !== null && (!taker || standsBack(this.view, taker.epoch))) {
      throw new KafkaError(ErrorCode.INVALID_REPLICA_ASSIGNMENT, `Gateway ${nodeId} is not there, or takes no slots.`);
    }
    const id = { topicId: topic.id, partition };
    if (!(await this.#catalog.aimPartition(id, this.#hashedSlot(topic, partition), taker?.epoch ?? NOBODY))) {
      throw new KafkaError(ErrorCode.POLICY_VIOLATION, 'Too many partitions have been moved one by one.');
    }
    await this.catchUp();
  }

  take(view: ClusterView): void {
    this.view = view;
    this.#update();
  }

  /** The first step of a hand-over. There is no way back but a new grant. */
  letGo(slots: SlotRow[]): void {
    for (const { id, leaderEpoch } of slots) this.#leaving.set(id, leaderEpoch);
    this.#update();
  }

  /** A gateway that cannot reach the catalog may have been replaced, so it sends its clients away to ask others. */
  setCutOff(isCutOff: boolean): void {
    if (isCutOff === this.#isCutOff) return;
    this.#isCutOff = isCutOff;
    this.#update();
  }

  #hashedSlot(topic: ListedTopic, partition: number): number {
    let first = this.#firstSlots.get(topic);
    if (first === undefined) this.#firstSlots.set(topic, (first = firstSlotOf(topic.name)));
    return (first + partition) % SLOT_COUNT;
  }

  #update(): void {
    const { gateways, slots } = this.view;
    const live = new Map(gateways.filter(({ state }) => state !== 'fenced').map((each) => [each.epoch, each]));
    const nodeIdOf = (epoch: number): number => live.get(epoch)?.nodeId ?? -1;
    const leaving = slots.filter((slot) => this.isLeaving(slot));
    this.#leaving.clear();
    for (const { id, leaderEpoch } of leaving) this.#leaving.set(id, leaderEpoch);
    this.#slots = slots.map((slot) => {
      const isOwn = slot.owner === this.epoch;
      const nodeId = isOwn && this.#isCutOff ? -1 : nodeIdOf(slot.owner);
      return {
        ...slot,
        leader: { nodeId, epoch: slot.leaderEpoch },
        isLed: isOwn && nodeId >= 0 && !this.isLeaving(slot),
      };
    });
    const moved = this.#slots.slice(SLOT_COUNT);
    this.#moved = new Map();
    for (const slot of moved) {
      const ofTopic = this.#moved.get(slot.topicId) ?? new Map<number, Slot>();
      this.#moved.set(slot.topicId, ofTopic.set(slot.partition, slot));
    }
    this.moves = moved
      .filter(({ target }) => live.has(target))
      .map(({ topicId, partition, owner, target }) => ({
        topicId,
        partition,
        fromNodeId: nodeIdOf(owner),
        toNodeId: nodeIdOf(target),
      }));
    // One that is about to stop is left out once it has nothing, so that clients let go of it first.
    const owners = new Set(slots.map(({ owner }) => owner));
    const listed = [...live.values()].filter(({ epoch, state }) => state !== 'leaving' || owners.has(epoch));
    this.nodes = listed.map((row) => ({ id: row.nodeId, ...addressOf(row) })).sort((a, b) => a.id - b.id);
    if (this.nodes.length === 0) this.nodes = [this.self];
    for (const listener of this.#listeners) listener();
    this.#changed.notify();
  }
}
