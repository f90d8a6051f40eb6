import { Connection } from '../../../src/client/connection.ts';
import type { Codec } from '../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { ConsumerProtocolAssignment, ConsumerProtocolSubscription } from '../../../src/protocol/generated/messages.ts';
import { Heartbeat, JoinGroup, LeaveGroup, SyncGroup } from '../../../src/protocol/generated/messages.ts';
import { Reader } from '../../../src/protocol/reader.ts';
import { Writer } from '../../../src/protocol/writer.ts';
import { checkCode } from './checks.ts';
import { onceStarted } from './coordinator.ts';
import { GROUP, GROUP_PARTITIONS, MEMBERS, type Group } from './group.ts';
import { TOPIC } from './topic.ts';

const Version = { join: 9, sync: 5, heartbeat: 4, leave: 5, embedded: 3 };
const PROTOCOL = { protocolType: 'consumer', protocolName: 'roundrobin' };
/** Members send no heartbeats between rounds, so a session has to outlast that gap. */
const SESSION_TIMEOUT_MS = 300_000;

function embed<Input>(codec: Codec<unknown, Input>, value: Input): Buffer {
  const writer = new Writer();
  writer.int16(Version.embedded);
  codec.write(writer, value, Version.embedded);
  return writer.toBuffer();
}

/** The assignment for each place in a group of this size. */
function deal(size: number): Buffer[] {
  return Array.from({ length: size }, (_, place) => {
    const length = Math.ceil((GROUP_PARTITIONS - place) / size);
    const partitions = Array.from({ length }, (_, turn) => turn * size + place);
    return embed(ConsumerProtocolAssignment, { assignedPartitions: [{ topic: TOPIC, partitions }] });
  });
}

/** Made beforehand, so that the leader's assignor is no part of the time. */
const DEALS = new Map([MEMBERS, MEMBERS + 1].map((size) => [size, deal(size)]));
const JOIN = {
  ...GROUP,
  protocolType: PROTOCOL.protocolType,
  sessionTimeoutMs: SESSION_TIMEOUT_MS,
  protocols: [{ name: PROTOCOL.protocolName, metadata: embed(ConsumerProtocolSubscription, { topics: [TOPIC] }) }],
};

interface Member {
  connection: Connection;
  memberId: string;
  assignment?: Buffer;
}

/** A group on the classic protocol, whose members all rejoin as soon as one of them hears of a rebalance. */
export class ClassicGroup implements Group {
  readonly #address: string;
  readonly #members: Member[] = [];
  #generationId = 0;

  constructor(address: string) {
    this.#address = address;
  }

  get shares(): number[][] {
    return this.#members.map(({ assignment }) => {
      const reader = new Reader(assignment!);
      const { assignedPartitions } = ConsumerProtocolAssignment.read(reader, reader.int16());
      return assignedPartitions.flatMap(({ partitions }) => partitions);
    });
  }

  async grow(count: number): Promise<void> {
    const present = [...this.#members];
    const newcomers = await Promise.all(Array.from({ length: count }, () => this.#enrol()));
    await Promise.all([...newcomers.map((member) => this.#joinAndSync(member)), this.#rejoin(present)]);
    this.#generationId++;
  }

  async shrink(): Promise<void> {
    const { connection, memberId } = this.#members.pop()!;
    const request = { groupId: GROUP.groupId, members: [{ memberId }] };
    const reply = await connection.call(LeaveGroup, Version.leave, request).finally(() => connection.close());
    for (const { errorCode } of [reply, ...reply.members]) checkCode(errorCode, 'LeaveGroup');
    await this.#rejoin(this.#members);
    this.#generationId++;
  }

  close(): void {
    for (const { connection } of this.#members) connection.close();
  }

  /** A first JoinGroup only earns a member id. */
  async #enrol(): Promise<Member> {
    const connection = await Connection.open(this.#address, 'bench');
    const { errorCode, memberId } = await onceStarted(() => connection.call(JoinGroup, Version.join, JOIN));
    if (errorCode !== ErrorCode.MEMBER_ID_REQUIRED) checkCode(errorCode, 'JoinGroup');
    const member = { connection, memberId };
    this.#members.push(member);
    return member;
  }

  /** Before the rebalance has begun, a JoinGroup would be answered with the old generation. */
  async #rejoin(members: readonly Member[]): Promise<void> {
    if (members.length === 0) return;
    const { connection, memberId } = members[0]!;
    const request = { groupId: GROUP.groupId, generationId: this.#generationId, memberId };
    for (;;) {
      const { errorCode } = await connection.call(Heartbeat, Version.heartbeat, request);
      if (errorCode === ErrorCode.REBALANCE_IN_PROGRESS) break;
      checkCode(errorCode, 'Heartbeat');
    }
    await Promise.all(members.map((member) => this.#joinAndSync(member)));
  }

  async #joinAndSync(member: Member): Promise<void> {
    const { connection, memberId } = member;
    const joined = await connection.call(JoinGroup, Version.join, { ...JOIN, memberId });
    checkCode(joined.errorCode, 'JoinGroup');
    const generationId = this.#generationId + 1;
    if (joined.generationId !== generationId) {
      throw new Error(`a member joined generation ${joined.generationId} in place of ${generationId}`);
    }
    // Only the leader is told the members.
    const dealt = DEALS.get(this.#members.length)!;
    const assignments = joined.members.map((each, place) => ({ memberId: each.memberId, assignment: dealt[place] }));
    const request = { groupId: GROUP.groupId, ...PROTOCOL, generationId, memberId, assignments };
    const synced = await connection.call(SyncGroup, Version.sync, request);
    checkCode(synced.errorCode, 'SyncGroup');
    member.assignment = synced.assignment;
  }
}
