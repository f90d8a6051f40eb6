import { setImmediate } from 'node:timers/promises';
import { pino } from 'pino';
import type { Join } from '../../../src/coordinator/classic/join.ts';
import { groupRecordFormat, type GroupRecord } from '../../../src/coordinator/group-records.ts';
import { Groups } from '../../../src/coordinator/groups.ts';
import type { Commit, PartitionCommit } from '../../../src/coordinator/offsets/commit.ts';
import { ErrorCode, type KafkaError } from '../../../src/protocol/errors.ts';
import type { SyncGroupRequest } from '../../../src/protocol/generated/messages.ts';
import { RecordCursor } from '../../../src/protocol/record-cursor.ts';
import type { Topic } from '../../../src/storage/topics.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { MemoryStateLog } from './memory-state-log.ts';
import { MemoryTopics } from './memory-topics.ts';

export const GROUP = 'g';
export const SESSION_MS = 10_000;
export const REBALANCE_MS = 30_000;

/** A member, as the reply to its join names it. */
export interface Sender {
  memberId?: string;
  generationId?: number;
  groupInstanceId?: string | null;
}

export const NON_MEMBER: Sender = { memberId: '', generationId: -1 };

export function protocols(...names: string[]): Join['protocols'] {
  return names.map((name) => ({ name, metadata: Buffer.from(`metadata of ${name}`) }));
}

export function offset(topic: Topic, partitionIndex: number, committedOffset: bigint, metadata = ''): PartitionCommit {
  const unset = { committedLeaderEpoch: -1, commitTimestamp: -1 };
  return { topic, partition: { partitionIndex, committedOffset, committedMetadata: metadata, ...unset } };
}

/** Nothing here does real I/O, so one turn of the event loop runs all that can run. */
export async function isPending(promise: Promise<unknown>): Promise<boolean> {
  const pending = Symbol('pending');
  return (await Promise.race([promise.catch(() => undefined), setImmediate(pending)])) === pending;
}

export function unlessNotFound(error: KafkaError): undefined {
  if (error.code !== ErrorCode.GROUP_ID_NOT_FOUND) throw error;
}

function identity({ memberId = '', generationId = -1, groupInstanceId = null }: Sender) {
  return { groupId: GROUP, memberId, generationId, groupInstanceId };
}

/** A coordinator on a fake clock and a log in memory, and the requests of one group's clients. */
export class Rig {
  readonly clock = new FakeClock();
  readonly log: MemoryStateLog;
  readonly topics: MemoryTopics;
  readonly #delayMs: number;
  /** Of every consumer group. */
  settings = { sessionTimeoutMs: SESSION_MS, heartbeatIntervalMs: 5000 };
  groups: Groups;

  constructor({ delayMs = 0, log = new MemoryStateLog(), topics = new MemoryTopics() } = {}) {
    this.log = log;
    this.topics = topics;
    this.#delayMs = delayMs;
    this.groups = this.#open();
  }

  restart(): void {
    this.groups.stop();
    this.groups = this.#open();
  }

  /** Lets the requests sent so far arrive, moves the clock, and lets the replies out. */
  async advance(ms = 0): Promise<void> {
    await setImmediate();
    this.clock.advance(ms);
    await setImmediate();
  }

  join(sender: Sender = {}, overrides: Partial<Join> = {}) {
    return this.groups.join({
      ...identity(sender),
      sessionTimeoutMs: SESSION_MS,
      rebalanceTimeoutMs: REBALANCE_MS,
      protocolType: 'consumer',
      protocols: protocols('range'),
      reason: null,
      clientId: 'client',
      clientHost: '/127.0.0.1',
      takesMemberId: false,
      canSkipAssignment: true,
      ...overrides,
    });
  }

  /** A leader assigns each member its own id. */
  sync(sender: Sender & { members?: readonly Sender[] }, overrides: Partial<SyncGroupRequest> = {}) {
    const assignments = (sender.members ?? []).map(({ memberId = '' }) => ({
      memberId,
      assignment: Buffer.from(memberId),
    }));
    return this.groups.sync({ ...identity(sender), protocolType: null, protocolName: null, assignments, ...overrides });
  }

  heartbeat(sender: Sender) {
    return this.groups.heartbeat(identity(sender));
  }

  leave(...leavers: Sender[]) {
    return this.groups.leave(GROUP, leavers.map(identity));
  }

  commit(sender: Sender, offsets: PartitionCommit[], overrides: Partial<Commit> = {}) {
    const { generationId, ...rest } = identity(sender);
    return this.groups.offsets.commit({ ...rest, generation: generationId, version: 9, offsets, ...overrides });
  }

  async committed(name: string, partitionIndex = 0): Promise<bigint | undefined> {
    const [found] = await this.groups.offsets.fetch(GROUP, [{ name, partitionIndexes: [partitionIndex] }]);
    return found.partitions[0].committed?.offset;
  }

  /** Undefined unless the group is a classic one. */
  described(groupId = GROUP) {
    return this.groups.describe(groupId).catch(unlessNotFound);
  }

  async state(): Promise<string | undefined> {
    return (await this.described())?.groupState;
  }

  async memberIds(): Promise<(string | undefined)[] | undefined> {
    return (await this.described())?.members?.map(({ memberId }) => memberId);
  }

  /** Brings members, given by their instance ids or null, up to their syncs. The first leads. */
  async joined(instanceIds: (string | null)[], overrides: Partial<Join> = {}) {
    const [first, ...rest] = instanceIds.map((groupInstanceId) => ({ groupInstanceId }));
    const leader = await this.join(first, overrides);
    const others = rest.map((sender) => this.join(sender, overrides));
    const replies = await Promise.all([this.join({ ...leader, ...first }, overrides), ...others]);
    return replies.map((reply, index) => ({ ...reply, groupInstanceId: instanceIds[index] }));
  }

  async stable(instanceIds: (string | null)[], overrides: Partial<Join> = {}) {
    const members = await this.joined(instanceIds, overrides);
    await Promise.all(members.map((member) => this.sync(member)));
    return members;
  }

  /** Passes time while these members heartbeat. */
  async keepAlive(ms: number, ...members: Sender[]): Promise<void> {
    for (let leftMs = ms; leftMs > 0; leftMs -= SESSION_MS / 2) {
      for (const member of members) await this.heartbeat(member);
      await this.advance(Math.min(leftMs, SESSION_MS / 2));
    }
  }

  /** The records of each stored batch. */
  batches(): GroupRecord[][] {
    return this.log.stored.map(({ batch }) => {
      const records = [];
      for (const cursor = new RecordCursor(batch); cursor.next();) {
        records.push(groupRecordFormat.decode({ key: cursor.key!, value: cursor.value })!);
      }
      return records;
    });
  }

  #open(): Groups {
    const { log: stateLog, topics, clock } = this;
    const groupConfigs = { of: async () => this.settings };
    const logger = pino({ level: 'silent' });
    const groups = new Groups({
      stateLog,
      topics,
      groupConfigs,
      clock,
      logger,
      initialRebalanceDelayMs: this.#delayMs,
    });
    void groups.start();
    return groups;
  }
}

/** For `t.throwsAsync`. */
export const UNAVAILABLE = { code: ErrorCode.COORDINATOR_NOT_AVAILABLE };
