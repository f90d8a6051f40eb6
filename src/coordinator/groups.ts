import type { Logger } from 'pino';
import { ErrorCode, KafkaError, refusal } from '../protocol/errors.ts';
import type { HeartbeatRequest, SyncGroupRequest } from '../protocol/generated/messages.ts';
import type { GroupConfigs } from '../storage/group-configs.ts';
import type { StateLog } from '../storage/state-log.ts';
import type { Topics } from '../storage/topics.ts';
import type { Allowance } from '../system/allowance.ts';
import type { Clock } from '../system/clock.ts';
import { describeGroup, listGroup, type GroupDescription, type GroupListing } from './classic/describe.ts';
import { ClassicGroup, type JoinReply, type SyncReply } from './classic/group.ts';
import { checkJoin, joinGroup, type Join } from './classic/join.ts';
import type { Identity } from './classic/members.ts';
import { heartbeat, leaveGroup } from './classic/membership.ts';
import { syncGroup } from './classic/sync.ts';
import { checkHeartbeat } from './consumer/check-heartbeat.ts';
import { heartbeatAsClassic, joinAsClassic, leaveAsClassic, syncAsClassic } from './consumer/classic-members.ts';
import { describeConsumerGroup, listConsumerGroup, type ConsumerGroupDescription } from './consumer/describe.ts';
import { ConsumerGroup } from './consumer/group.ts';
import { consumerHeartbeat, type ConsumerHeartbeat, type HeartbeatReply } from './consumer/heartbeat.ts';
import { groupNotFound, TopicsPending } from './consumer/refusals.ts';
import { TopicDirectory, type TopicSource } from './consumer/topic-directory.ts';
import { GroupMachine, type Group } from './group-machine.ts';
import { GroupMemory, weighGroups } from './group-memory.ts';
import { groupRecordFormat, type GroupRecord } from './group-records.ts';
import { Offsets } from './offsets/offsets.ts';
import type { Step } from './runtime/machine.ts';
import { Runtime } from './runtime/runtime.ts';
import { notAvailable } from './runtime/shard.ts';

export interface GroupsOptions {
  stateLog: StateLog;
  topics: Pick<Topics, 'byName' | 'byId'> & TopicSource;
  groupConfigs: Pick<GroupConfigs, 'of'>;
  clock: Clock;
  logger: Logger;
  initialRebalanceDelayMs: number;
  /** By group id. None sets no limit. */
  allowance?: Allowance<string>;
}

/**
 * The group coordinator. A reply shows only durable state. A request that cannot be put to its group at all rejects
 * with a `KafkaError`: a retriable one if the group's shard cannot be read or written, or is stopping.
 */
export class Groups {
  readonly offsets: Offsets;
  readonly #options: GroupsOptions;
  readonly #runtime: Runtime<GroupRecord, GroupMachine>;
  readonly #memory: GroupMemory | undefined;

  constructor(options: GroupsOptions) {
    this.#options = options;
    const { allowance } = options;
    if (allowance) allowance.weigh = () => weighGroups(this.#runtime.heldStates);
    this.#memory = allowance && new GroupMemory(allowance);
    const directory = new TopicDirectory(options.topics);
    this.#runtime = new Runtime({
      ...options,
      format: groupRecordFormat,
      create: (context) => new GroupMachine(context, directory),
      onLoaded: (partition) => {
        allowance?.invalidate();
        this.offsets.onLoaded(partition);
      },
    });
    this.offsets = new Offsets(this.#runtime, options, this.#memory);
  }

  /** The shards that are in memory. Their state may not be durable yet. */
  get held(): GroupMachine[] {
    return this.#runtime.heldStates;
  }

  /** Has the other shards loaded in the background. */
  loadAll(): Promise<void> {
    return this.#runtime.keepLoaded();
  }

  /** On one machine each shard loads on first use. In a cluster that would come on top of every move's pause. */
  async start(): Promise<void> {
    this.#options.topics.onDeleted((topic) => this.offsets.onTopicDeleted(topic));
    if (this.#options.stateLog.isShared) await this.#runtime.keepLoaded();
  }

  stop(): void {
    this.#runtime.stop();
  }

  /** Creates the offsets topic if need be. */
  prepare(): Promise<void> {
    return this.#runtime.prepare();
  }

  async join(join: Join): Promise<JoinReply> {
    const { groupId, memberId } = join;
    const errorCode = checkJoin(join);
    if (errorCode) return { errorCode, memberId };
    return this.#run(groupId, (machine) => {
      let group = machine.groups.get(groupId);
      this.#memory?.join(group, join);
      if (group instanceof ConsumerGroup && group.state !== 'Empty') return joinAsClassic(group, join);
      if (!(group instanceof ClassicGroup)) {
        if (memberId !== '') return { errorCode: ErrorCode.UNKNOWN_MEMBER_ID, memberId };
        group = machine.createClassic(groupId);
      }
      return joinGroup(group, join, this.#options.initialRebalanceDelayMs);
    });
  }

  sync(request: SyncGroupRequest): Promise<SyncReply> {
    const unknown: SyncReply = { errorCode: ErrorCode.UNKNOWN_MEMBER_ID };
    return this.#asMember(request.groupId, unknown, (group) => {
      if (group instanceof ConsumerGroup) return syncAsClassic(group, request);
      this.#memory?.sync(group, request);
      return syncGroup(group, request);
    });
  }

  heartbeat(request: HeartbeatRequest): Promise<ErrorCode> {
    return this.#asMember(request.groupId, ErrorCode.UNKNOWN_MEMBER_ID, (group) =>
      group instanceof ClassicGroup ? heartbeat(group, request) : heartbeatAsClassic(group, request),
    );
  }

  leave(groupId: string, leavers: readonly Identity[]): Promise<ErrorCode[]> {
    const unknown = leavers.map((): ErrorCode => ErrorCode.UNKNOWN_MEMBER_ID);
    return this.#asMember(groupId, unknown, (group) =>
      group instanceof ClassicGroup ? leaveGroup(group, leavers) : leaveAsClassic(group, leavers),
    );
  }

  async consumerHeartbeat(request: ConsumerHeartbeat): Promise<HeartbeatReply> {
    checkHeartbeat(request);
    const { groupId } = request;
    const settings = await this.#options.groupConfigs.of(groupId).catch(this.#unavailable("read a group's configs"));
    return this.#run(groupId, (machine) => {
      const step = (): HeartbeatReply => consumerHeartbeat(machine, request, settings);
      return this.#memory ? this.#memory.heartbeat(machine, request, step) : step();
    });
  }

  async list(): Promise<GroupListing[]> {
    const listed = (group: Group): GroupListing =>
      group instanceof ClassicGroup ? listGroup(group) : listConsumerGroup(group);
    return (await this.#runtime.runOnAll(({ groups }) => Array.from(groups.values(), listed))).flat();
  }

  describe(groupId: string): Promise<GroupDescription> {
    return this.#run(groupId, ({ groups }) => {
      const group = groups.get(groupId);
      if (group instanceof ClassicGroup) return describeGroup(group);
      throw groupNotFound(groupId, group && 'classic');
    });
  }

  describeConsumer(groupId: string): Promise<ConsumerGroupDescription> {
    return this.#run(groupId, ({ groups }) => {
      const group = groups.get(groupId);
      if (group instanceof ConsumerGroup) return describeConsumerGroup(group);
      throw groupNotFound(groupId, group && 'consumer');
    });
  }

  delete(groupId: string): Promise<ErrorCode> {
    return this.#runtime.run(groupId, (machine) => machine.delete(groupId));
  }

  /** Runs a step on every shard. */
  runOnAll<Reply>(step: Step<GroupMachine, Reply>): Promise<Reply[]> {
    return this.#runtime.runOnAll(step);
  }

  /** The empty id may hold offsets, but never members. */
  #asMember<Reply>(groupId: string, unknown: Reply, step: Step<Group, Reply>): Promise<Reply> {
    if (groupId === '') return Promise.reject(new KafkaError(ErrorCode.INVALID_GROUP_ID));
    return this.#run(groupId, ({ groups }) => {
      const group = groups.get(groupId);
      return group ? step(group) : unknown;
    });
  }

  /** Runs a step that may throw a refusal, or `TopicsPending`. The shard would take either for a fault. */
  async #run<Reply>(groupId: string, step: Step<GroupMachine, Reply>): Promise<Reply> {
    for (;;) {
      const outcome = await this.#runtime.run<Reply | KafkaError | TopicsPending>(groupId, (machine) => {
        try {
          return step(machine);
        } catch (error) {
          return error instanceof TopicsPending ? error : refusal(error);
        }
      });
      if (outcome instanceof KafkaError) throw outcome;
      if (!(outcome instanceof TopicsPending)) return outcome;
      await outcome.known().catch(this.#unavailable('list the topics for consumer groups'));
    }
  }

  #unavailable(doing: string): (error: unknown) => never {
    return (error) => {
      this.#options.logger.error({ err: error }, `could not ${doing}`);
      throw notAvailable();
    };
  }
}
