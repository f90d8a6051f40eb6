import type { Logger } from 'pino';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import type { HeartbeatRequest, SyncGroupRequest } from '../protocol/generated/messages.ts';
import type { StateLog } from '../storage/state-log.ts';
import type { Topics } from '../storage/topics.ts';
import type { Clock } from '../system/clock.ts';
import { describeGroup, listGroup, type GroupDescription, type GroupListing } from './classic/describe.ts';
import type { ClassicGroup, JoinReply, SyncReply } from './classic/group.ts';
import { checkJoin, joinGroup, type Join } from './classic/join.ts';
import type { Identity } from './classic/members.ts';
import { heartbeat, leaveGroup } from './classic/membership.ts';
import { syncGroup } from './classic/sync.ts';
import { GroupMachine } from './group-machine.ts';
import { groupRecordFormat, type GroupRecord } from './group-records.ts';
import { Offsets } from './offsets/offsets.ts';
import type { Step } from './runtime/machine.ts';
import { Runtime } from './runtime/runtime.ts';

export interface GroupsOptions {
  stateLog: StateLog;
  topics: Pick<Topics, 'byName' | 'byId' | 'onDeleted'>;
  clock: Clock;
  logger: Logger;
  initialRebalanceDelayMs: number;
}

/**
 * The group coordinator. A reply shows only durable state. A request that cannot be put to its group at all rejects
 * with a `KafkaError`: a retriable one if the group's shard cannot be read or written, or is stopping.
 */
export class Groups {
  readonly offsets: Offsets;
  readonly #options: GroupsOptions;
  readonly #runtime: Runtime<GroupRecord, GroupMachine>;

  constructor(options: GroupsOptions) {
    this.#options = options;
    this.#runtime = new Runtime({
      ...options,
      format: groupRecordFormat,
      create: (context) => new GroupMachine(context),
      onLoaded: (partition) => this.offsets.onLoaded(partition),
    });
    this.offsets = new Offsets(this.#runtime, options);
  }

  /** Reads nothing: each shard loads on first use. */
  start(): Promise<void> {
    this.#options.topics.onDeleted((topic) => this.offsets.onTopicDeleted(topic));
    return Promise.resolve();
  }

  stop(): void {
    this.#runtime.stop();
  }

  /** Creates the offsets topic if need be. */
  async prepare(): Promise<void> {
    await this.#options.stateLog.ensure().catch((error: unknown) => {
      this.#options.logger.error({ err: error }, 'could not create the topic that holds consumer groups');
      throw new KafkaError(ErrorCode.COORDINATOR_NOT_AVAILABLE, 'The coordinator is not available.');
    });
  }

  async join(join: Join): Promise<JoinReply> {
    const { groupId, memberId } = join;
    const errorCode = checkJoin(join);
    if (errorCode) return { errorCode, memberId };
    return this.#runtime.run(groupId, (machine) => {
      const group = machine.groups.get(groupId) ?? (memberId === '' ? machine.create(groupId) : undefined);
      if (!group) return { errorCode: ErrorCode.UNKNOWN_MEMBER_ID, memberId };
      return joinGroup(group, join, this.#options.initialRebalanceDelayMs);
    });
  }

  sync(request: SyncGroupRequest): Promise<SyncReply> {
    const unknown: SyncReply = { errorCode: ErrorCode.UNKNOWN_MEMBER_ID };
    return this.#asMember(request.groupId, unknown, (group) => syncGroup(group, request));
  }

  heartbeat(request: HeartbeatRequest): Promise<ErrorCode> {
    return this.#asMember(request.groupId, ErrorCode.UNKNOWN_MEMBER_ID, (group) => heartbeat(group, request));
  }

  leave(groupId: string, leavers: readonly Identity[]): Promise<ErrorCode[]> {
    const unknown = leavers.map((): ErrorCode => ErrorCode.UNKNOWN_MEMBER_ID);
    return this.#asMember(groupId, unknown, (group) => leaveGroup(group, leavers));
  }

  async list(): Promise<GroupListing[]> {
    return (await this.#runtime.runOnAll(({ groups }) => Array.from(groups.values(), listGroup))).flat();
  }

  describe(groupId: string): Promise<GroupDescription | undefined> {
    return this.#runtime.run(groupId, ({ groups }) => {
      const group = groups.get(groupId);
      return group && describeGroup(group);
    });
  }

  delete(groupId: string): Promise<ErrorCode> {
    return this.#runtime.run(groupId, (machine) => machine.delete(groupId));
  }

  /** The empty id may hold offsets, but never members. */
  #asMember<Reply>(groupId: string, unknown: Reply, step: Step<ClassicGroup, Reply>): Promise<Reply> {
    if (groupId === '') return Promise.reject(new KafkaError(ErrorCode.INVALID_GROUP_ID));
    return this.#runtime.run(groupId, ({ groups }) => {
      const group = groups.get(groupId);
      return group ? step(group) : unknown;
    });
  }
}
