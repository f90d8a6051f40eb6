import { Connection } from '../../../src/client/connection.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { ConsumerProtocolAssignment } from '../../../src/protocol/generated/messages.ts';
import { Heartbeat, JoinGroup, LeaveGroup } from '../../../src/protocol/generated/messages.ts';
import { Reader } from '../../../src/protocol/reader.ts';
import { checkCode } from './checks.ts';
import { embed, JOIN, Member, Version } from './classic-member.ts';
import { onceStarted } from './coordinator.ts';
import { GROUP, GROUP_PARTITIONS, MEMBERS, type Group } from './group.ts';
import { TOPIC } from './topic.ts';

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

/** A group on the classic protocol, whose members all rejoin as soon as one of them hears of a rebalance. */
export class ClassicGroup implements Group {
  readonly #address: string;
  readonly #members: Member[] = [];
  /** For the requests that are not a rebalance's joins and syncs. */
  readonly #connection: Promise<Connection>;
  #generationId = 0;
  #onFailure: (error: Error) => void = () => {};
  #failure: Error | undefined;

  constructor(address: string) {
    this.#address = address;
    this.#connection = Connection.open(address, 'bench');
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
    await Promise.all([this.#joinAndSync(newcomers), this.#rejoin(present)]);
    this.#generationId++;
  }

  async shrink(): Promise<void> {
    const member = this.#members.pop()!;
    const request = { groupId: GROUP.groupId, members: [{ memberId: member.memberId }] };
    const reply = await (await this.#connection).call(LeaveGroup, Version.leave, request).finally(() => member.close());
    for (const { errorCode } of [reply, ...reply.members]) checkCode(errorCode, 'LeaveGroup');
    await this.#rejoin(this.#members);
    this.#generationId++;
  }

  close(): void {
    for (const member of this.#members) member.close();
    void this.#connection.then((connection) => connection.close());
  }

  /** A first JoinGroup only earns a member id. */
  async #enrol(): Promise<Member> {
    const connection = await this.#connection;
    const { errorCode, memberId } = await onceStarted(() => connection.call(JoinGroup, Version.join, JOIN));
    if (errorCode !== ErrorCode.MEMBER_ID_REQUIRED) checkCode(errorCode, 'JoinGroup');
    const member: Member = new Member(this.#address, memberId, (error) => {
      if (this.#members.includes(member)) this.#onFailure((this.#failure ??= error));
    });
    this.#members.push(member);
    return member;
  }

  /** Before the rebalance has begun, a JoinGroup would be answered with the old generation. */
  async #rejoin(members: readonly Member[]): Promise<void> {
    if (members.length === 0) return;
    const request = { groupId: GROUP.groupId, generationId: this.#generationId, memberId: members[0]!.memberId };
    for (;;) {
      const { errorCode } = await (await this.#connection).call(Heartbeat, Version.heartbeat, request);
      if (errorCode === ErrorCode.REBALANCE_IN_PROGRESS) break;
      checkCode(errorCode, 'Heartbeat');
    }
    await this.#joinAndSync(members);
  }

  #joinAndSync(members: readonly Member[]): Promise<void> {
    return new Promise((resolve, reject) => {
      if (this.#failure) throw this.#failure;
      this.#onFailure = reject;
      let left = members.length;
      const onSynced = () => void (--left === 0 && resolve());
      const dealt = DEALS.get(this.#members.length)!;
      for (const member of members) member.joinAndSync(this.#generationId + 1, dealt, onSynced);
    });
  }
}
