import { EventEmitter, once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../src/client/connection.ts';
import { ConsumerGroupHeartbeat } from '../../../src/protocol/generated/messages.ts';
import type { ConsumerGroupHeartbeatRequestInput as Changes } from '../../../src/protocol/generated/messages.ts';
import { randomUuid } from '../../../src/protocol/uuid.ts';
import { checkCode, isFairlyShared } from './checks.ts';
import { onceStarted } from './coordinator.ts';
import { GROUP, GROUP_PARTITIONS, type Group } from './group.ts';
import { TOPIC } from './topic.ts';

const VERSION = 1;
const LEAVE_EPOCH = -1;
/** Both brokers' defaults: the time between heartbeats, and the least between two assignments. */
export const HEARTBEAT_MS = 5000;
const ASSIGNMENT_INTERVAL_MS = 1000;
/** Its multiples spread evenly over the range from 0 to 1, however few are taken. */
const GOLDEN_RATIO = 0.618034;

interface Member {
  connection: Connection;
  memberId: string;
  share: number[];
  leaving: AbortController;
}

/** A group on the KIP-848 protocol. Its members acknowledge an assignment at once, and otherwise wait as told. */
export class HeartbeatGroup implements Group {
  readonly #address: string;
  readonly #members: Member[] = [];
  readonly #events = new EventEmitter();
  #failure: Error | undefined;
  #rests = 0;

  constructor(address: string) {
    this.#address = address;
  }

  get shares(): number[][] {
    return this.#members.map(({ share }) => share);
  }

  /** Joins are spread over one interval, since the heartbeats of a real group are not in step. */
  async grow(count: number): Promise<void> {
    for (let index = 0; index < count; index++) {
      if (index > 0) await sleep(HEARTBEAT_MS / count);
      const connection = await Connection.open(this.#address, 'bench');
      const member: Member = { connection, memberId: randomUuid(), share: [], leaving: new AbortController() };
      this.#members.push(member);
      this.#stay(member).catch((error: Error) => {
        if (member.leaving.signal.aborted) return;
        this.#failure ??= error;
        this.#events.emit('change');
      });
    }
    await this.#settled();
  }

  async shrink(): Promise<void> {
    const member = this.#members.pop()!;
    member.leaving.abort();
    await this.#beat(member, { memberEpoch: LEAVE_EPOCH }).finally(() => member.connection.close());
    await this.#settled();
  }

  /** A rebalance ends on a heartbeat. Without a rest, the next would always start at the same point of the interval. */
  restMs(): number {
    return ASSIGNMENT_INTERVAL_MS + ((this.#rests++ * GOLDEN_RATIO) % 1) * HEARTBEAT_MS;
  }

  close(): void {
    for (const { leaving, connection } of this.#members) {
      leaving.abort();
      connection.close();
    }
  }

  async #settled(): Promise<void> {
    while (!this.#failure && !isFairlyShared(this.shares, GROUP_PARTITIONS)) await once(this.#events, 'change');
    if (this.#failure) throw this.#failure;
  }

  async #beat({ connection, memberId }: Member, changes: Changes) {
    const request = { groupId: GROUP.groupId, memberId, ...changes };
    const reply = await onceStarted(() => connection.call(ConsumerGroupHeartbeat, VERSION, request));
    checkCode(reply.errorCode, 'ConsumerGroupHeartbeat');
    return reply;
  }

  async #stay(member: Member): Promise<void> {
    const { signal } = member.leaving;
    let changes: Changes = { ...GROUP, subscribedTopicNames: [TOPIC], topicPartitions: [] };
    while (!signal.aborted) {
      const { memberEpoch, assignment, heartbeatIntervalMs } = await this.#beat(member, changes);
      changes = { memberEpoch, topicPartitions: assignment?.topicPartitions };
      if (assignment) {
        member.share = assignment.topicPartitions.flatMap(({ partitions }) => partitions);
        this.#events.emit('change');
      } else await sleep(heartbeatIntervalMs, undefined, { signal });
    }
  }
}
