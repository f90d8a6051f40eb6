import { setImmediate } from 'node:timers/promises';
import type { JoinReply } from '../../../../src/coordinator/classic/group.ts';
import { readAssignment, readSubscription } from '../../../../src/coordinator/consumer/embedded-protocol.ts';
import { encodePrefixed } from '../../../../src/protocol/codec.ts';
import { ErrorCode, refusal } from '../../../../src/protocol/errors.ts';
import {
  ConsumerProtocolAssignment,
  ConsumerProtocolSubscription,
} from '../../../../src/protocol/generated/messages.ts';
import type { Rig } from '../../support/rig.ts';
import type { Owned } from './consumer.ts';

type Named = { topic: string; partitions: number[] }[];

/** A consumer on the classic protocol, eager or cooperative, that sends one request at a time. */
export class ClassicConsumer {
  readonly sender: { memberId: string; generationId: number; groupInstanceId: string | null };
  topics = ['t'];
  owned: Owned = [];
  readonly #rig: Rig;
  readonly #isCooperative: boolean;
  #next: 'join' | 'heartbeat' | JoinReply = 'join';
  #isWaiting = false;
  #topicsAtJoin = '';

  constructor(rig: Rig, { isCooperative = false, instanceId = null as string | null } = {}) {
    this.#rig = rig;
    this.#isCooperative = isCooperative;
    this.sender = { memberId: '', generationId: -1, groupInstanceId: instanceId };
  }

  get partitions(): number[] {
    return this.owned.flatMap(({ partitions }) => partitions);
  }

  /** Sends its next request, unless the last one is still parked. */
  async beat(): Promise<void> {
    if (this.#isWaiting) return;
    this.#isWaiting = true;
    void this.#request()
      .catch((error) => refusal(error).code)
      .then((errorCode) => {
        this.#isWaiting = false;
        if (errorCode) this.#recover(errorCode);
      });
    await setImmediate();
  }

  async leave(): Promise<void> {
    this.owned = [];
    await this.#rig.leave(this.sender);
  }

  #request(): Promise<number | undefined> {
    if (this.#next === 'join' || this.#topicsAtJoin !== this.#topicsNow()) return this.#join();
    return this.#next === 'heartbeat' ? this.#rig.heartbeat(this.sender) : this.#sync(this.#next);
  }

  #topicsNow(): string {
    return JSON.stringify([this.topics, [...this.#rig.topics.live.values()].map((t) => t.id + t.partitionCount)]);
  }

  #recover(errorCode: number): void {
    this.#next = 'join';
    if (errorCode === ErrorCode.UNKNOWN_MEMBER_ID) this.sender.memberId = '';
    if (errorCode === ErrorCode.UNKNOWN_MEMBER_ID || errorCode === ErrorCode.ILLEGAL_GENERATION) this.owned = [];
  }

  async #join(): Promise<number | undefined> {
    if (!this.#isCooperative) this.owned = [];
    this.#topicsAtJoin = this.#topicsNow();
    const live = [...this.#rig.topics.live.values()];
    const ownedPartitions = this.owned.flatMap(({ topicId, partitions }) =>
      live.filter(({ id }) => id === topicId).map(({ name }) => ({ topic: name, partitions })),
    );
    const metadata = encodePrefixed(ConsumerProtocolSubscription, { topics: this.topics, ownedPartitions }, 1);
    const reply = await this.#rig.join(this.sender, { protocols: [{ name: 'any', metadata }], takesMemberId: true });
    this.sender.memberId = reply.memberId || this.sender.memberId;
    if (reply.errorCode) return reply.errorCode;
    this.sender.generationId = reply.generationId!;
    this.#next = reply;
  }

  async #sync(joined: JoinReply): Promise<number | undefined> {
    const reply = await this.#rig.sync(this.sender, { assignments: this.#assign(joined) });
    if (reply.errorCode) return reply.errorCode;
    const before = keysOf(this.owned);
    this.owned = readAssignment(reply.assignment as Buffer)!.assignedPartitions.flatMap(({ topic, partitions }) => {
      const topicId = this.#rig.topics.live.get(topic)?.id;
      return topicId ? { topicId, partitions } : [];
    });
    const after = keysOf(this.owned);
    this.#next = before.every((key) => after.includes(key)) ? 'heartbeat' : 'join';
  }

  /** Deals partitions round, but withholds one that another member still claims. */
  #assign({ members = [] }: JoinReply) {
    const all = members.map(({ memberId, metadata }) => ({
      memberId: memberId!,
      ...readSubscription(metadata as Buffer)!,
      assignedPartitions: [] as Named,
    }));
    for (const { name: topic, partitionCount } of this.#rig.topics.live.values()) {
      const takers = all.filter(({ topics }) => topics.includes(topic));
      for (let index = 0; takers.length > 0 && index < partitionCount; index++) {
        const taker = takers[index % takers.length];
        const claims = ({ ownedPartitions }: typeof taker) =>
          ownedPartitions.some((owned) => owned.topic === topic && owned.partitions.includes(index));
        if (!all.some((each) => each !== taker && claims(each))) {
          taker.assignedPartitions.push({ topic, partitions: [index] });
        }
      }
    }
    return all.map(({ memberId, assignedPartitions }) => ({
      memberId,
      assignment: encodePrefixed(ConsumerProtocolAssignment, { assignedPartitions }, 1),
    }));
  }
}

export function keysOf(owned: Owned): string[] {
  return owned.flatMap(({ topicId, partitions }) => partitions.map((partition) => `${topicId}/${partition}`));
}
