import type { ConsumerHeartbeat, HeartbeatReply } from '../../../../src/coordinator/consumer/heartbeat.ts';
import { fromList, toList } from '../../../../src/coordinator/consumer/partitions.ts';
import { GROUP, REBALANCE_MS, Rig } from '../../support/rig.ts';

export type Owned = { topicId: string; partitions: number[] }[];

const UNCHANGED = {
  instanceId: null,
  rackId: null,
  rebalanceTimeoutMs: -1,
  subscribedTopicNames: null,
  subscribedTopicRegex: null,
  serverAssignor: null,
  topicPartitions: null,
};

/** A client on the consumer protocol, which takes and gives up partitions as soon as it is told to. */
export class Consumer {
  readonly id: string;
  settings: Partial<ConsumerHeartbeat>;
  epoch = 0;
  owned: Owned = [];
  readonly #rig: Rig;

  constructor(rig: Rig, id: string, settings: Partial<ConsumerHeartbeat> = {}) {
    this.#rig = rig;
    this.id = id;
    this.settings = { rebalanceTimeoutMs: REBALANCE_MS, subscribedTopicNames: ['t'], ...settings };
  }

  get partitions(): number[] {
    return this.owned.flatMap(({ partitions }) => partitions);
  }

  get sender() {
    return { memberId: this.id, generationId: this.epoch };
  }

  /** Sends only these fields, and does not act on the reply. */
  send(fields: Partial<ConsumerHeartbeat> = {}): Promise<HeartbeatReply> {
    const sender = { groupId: GROUP, memberId: this.id, memberEpoch: this.epoch, clientId: 'client', clientHost: '/h' };
    return this.#rig.groups.consumerHeartbeat({ ...sender, ...UNCHANGED, ...fields });
  }

  sendAll(): Promise<HeartbeatReply> {
    return this.send({ ...this.settings, topicPartitions: this.owned });
  }

  async beat(): Promise<HeartbeatReply> {
    const reply = await this.sendAll();
    this.epoch = reply.memberEpoch!;
    this.owned = toList(fromList(reply.assignment!.topicPartitions as Owned));
    return reply;
  }

  leave(memberEpoch = -1): Promise<HeartbeatReply> {
    this.owned = [];
    return this.send({ memberEpoch, instanceId: this.settings.instanceId ?? null });
  }
}

/** Enough rounds to join, to be told to revoke, to report that, and to take over. */
export async function settle(...members: { beat(): Promise<unknown> }[]): Promise<void> {
  for (let round = 0; round < 4; round++) for (const member of members) await member.beat();
}

/** A coordinator with a topic `t` of four partitions. */
export function setUp() {
  const rig = new Rig();
  const topic = rig.topics.create('t');
  const consumer = (id: string, settings?: Partial<ConsumerHeartbeat>) => new Consumer(rig, id, settings);
  const describe = () => rig.groups.describeConsumer(GROUP);
  const memberIds = async () => (await describe()).members!.map(({ memberId }) => memberId);
  return { rig, topic, consumer, describe, memberIds };
}

/** Two members that have two partitions each. */
export async function setUpPair(settingsOfA?: Partial<ConsumerHeartbeat>) {
  const parts = setUp();
  const [a, b] = [parts.consumer('a', settingsOfA), parts.consumer('b')];
  await settle(a, b);
  return { ...parts, a, b };
}
