import type { ExecutionContext } from 'ava';
import type { Connection } from '../../../src/client/connection.ts';
import type { Api } from '../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { CreateTopics, DescribeGroups, Heartbeat, JoinGroup } from '../../../src/protocol/generated/messages.ts';
import { OffsetCommit, OffsetFetch, SyncGroup } from '../../../src/protocol/generated/messages.ts';
import type { JoinGroupRequestInput, JoinGroupResponse } from '../../../src/protocol/generated/messages.ts';
import type { OffsetCommitRequestInput } from '../../../src/protocol/generated/messages.ts';
import { startTestBroker } from '../../support/broker.ts';

/** Not text, and not any format that a broker could know. */
export const METADATA = Buffer.from([0xff, 0, 0xfe, 1]);
export const ASSIGNMENT = Buffer.from([0x80, 0, 2]);

export interface TopicName {
  name: string;
  topicId: string;
}

export function versionsOf(api: Api): number[] {
  return Array.from({ length: api.request.maxVersion + 1 }, (_, version) => version);
}

export async function createTopic(connection: Connection, name: string): Promise<TopicName> {
  const topics = [{ name, numPartitions: 3, replicationFactor: 1 }];
  const reply = await connection.call(CreateTopics, 7, { topics, timeoutMs: 30_000 });
  return { name, topicId: reply.topics[0].topicId };
}

export async function setUp(t: ExecutionContext) {
  const broker = await startTestBroker(t);
  return { broker, connection: await broker.connect() };
}

/** One group's requests on one connection, in the newest versions unless told otherwise. */
export class GroupClient {
  readonly #connection: Connection;
  readonly groupId: string;
  /** Of the last join. */
  member = { memberId: '', generationId: -1 };

  constructor(connection: Connection, groupId: string) {
    this.#connection = connection;
    this.groupId = groupId;
  }

  /** Joins again if it is handed an id. */
  async join(overrides: JoinGroupRequestInput = {}, version = 9): Promise<JoinGroupResponse> {
    const reply = await this.#connection.call(JoinGroup, version, {
      groupId: this.groupId,
      memberId: this.member.memberId,
      sessionTimeoutMs: 600_000,
      rebalanceTimeoutMs: 600_000,
      protocolType: 'connect',
      protocols: [{ name: 'sessioned', metadata: METADATA }],
      ...overrides,
    });
    this.member = { memberId: reply.memberId, generationId: reply.generationId };
    return reply.errorCode === ErrorCode.MEMBER_ID_REQUIRED ? this.join(overrides, version) : reply;
  }

  sync({ members, protocolType, protocolName }: JoinGroupResponse, version = 5) {
    const assignments = members.map(({ memberId }) => ({ memberId, assignment: ASSIGNMENT }));
    return this.#connection.call(SyncGroup, version, { ...this.#sender(), protocolType, protocolName, assignments });
  }

  async enter(overrides: JoinGroupRequestInput = {}): Promise<this> {
    await this.sync(await this.join(overrides));
    return this;
  }

  async heartbeat(version = 4): Promise<number> {
    return (await this.#connection.call(Heartbeat, version, this.#sender())).errorCode;
  }

  async describe(version = 6, includeAuthorizedOperations = false) {
    const request = { groups: [this.groupId], includeAuthorizedOperations };
    return (await this.#connection.call(DescribeGroups, version, request)).groups[0];
  }

  /** Gives each partition's error code. */
  async commit(topics: OffsetCommitRequestInput['topics'], version = 10): Promise<number[]> {
    const request = { ...this.#sender(), generationIdOrMemberEpoch: this.member.generationId, topics };
    const reply = await this.#connection.call(OffsetCommit, version, request);
    return reply.topics.flatMap(({ partitions }) => partitions.map(({ errorCode }) => errorCode));
  }

  commitOne(topic: TopicName, committedOffset: bigint, version = 10): Promise<number[]> {
    const partition = { partitionIndex: 0, committedOffset, committedLeaderEpoch: 4, committedMetadata: 'note' };
    return this.commit([{ ...topic, partitions: [partition] }], version);
  }

  /** Asks for partition 0 of the topic, or for all offsets. */
  async fetch(topic: TopicName | null, version = 10) {
    const group = { groupId: this.groupId, topics: topic && [{ ...topic, partitionIndexes: [0] }] };
    const reply = await this.#connection.call(OffsetFetch, version, { ...group, groups: [group] });
    return version < 8 ? reply : reply.groups[0];
  }

  async committed(topic: TopicName, version = 10) {
    return (await this.fetch(topic, version)).topics[0].partitions[0];
  }

  #sender() {
    return { groupId: this.groupId, ...this.member };
  }
}

/** Asks until the answer is the one wanted. */
export async function until<Value>(ask: () => Promise<Value>, wanted: Value): Promise<void> {
  while ((await ask()) !== wanted);
}
