// Estimates what groups cost in memory, and asks their allowance before a request makes one larger.
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import type { SyncGroupRequest } from '../protocol/generated/messages.ts';
import type { Allowance } from '../system/allowance.ts';
import { ClassicGroup } from './classic/group.ts';
import type { Join } from './classic/join.ts';
import type { Member } from './classic/members.ts';
import { ConsumerGroup } from './consumer/group.ts';
import type { ConsumerHeartbeat } from './consumer/heartbeat.ts';
import type { Profile } from './consumer/member.ts';
import { programBytes } from './expression.ts';
import type { Group, GroupMachine } from './group-machine.ts';
import type { Commit } from './offsets/commit.ts';
import type { OffsetHost } from './offsets/owner.ts';

const Cost = { group: 3000, member: 2500, pending: 1000, entry: 250, offset: 200, partition: 150 } as const;

type Text = string | null | undefined;

function sum<Item>(items: Iterable<Item>, weigh: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += weigh(item);
  return total;
}

const textBytes = (text: Text, other?: Text): number => 2 * ((text?.length ?? 0) + (other?.length ?? 0));
const protocolBytes = (name: string, metadata: Buffer): number => Cost.entry + textBytes(name) + metadata.length;
const groupBytes = (groupId: string): number => Cost.group + textBytes(groupId);
/** A member's id starts with one of these. */
const memberBytes = (clientId: Text, instanceId: Text): number => Cost.member + 2 * textBytes(clientId, instanceId);
const namesBytes = (names: readonly string[]): number => sum(names, (name) => Cost.partition + 2 * textBytes(name));

function classicBytes({ clientId, instanceId, protocols }: Member): number {
  let total = memberBytes(clientId, instanceId);
  for (const [name, metadata] of protocols) total += protocolBytes(name, metadata);
  return total;
}

type Traits = Omit<Profile, 'clientHost' | 'rebalanceTimeoutMs' | 'serverAssignor'>;

function profileBytes(memberId: string, profile: Traits): number {
  const { clientId, instanceId, rackId, subscribedTopicRegex, classicMemberMetadata: classic } = profile;
  return (
    memberBytes(clientId, instanceId) +
    textBytes(memberId, rackId) +
    2 * textBytes(subscribedTopicRegex) +
    namesBytes(profile.subscribedTopicNames) +
    sum(classic?.supportedProtocols ?? [], ({ name, metadata }) => protocolBytes(name, metadata))
  );
}

/** What follows from a consumer group's subscriptions. */
function assignedBytes(group: Group | undefined): number {
  return group instanceof ConsumerGroup ? group.targetPartitionCount * Cost.partition : 0;
}

function membersBytes(group: Group): number {
  if (group instanceof ClassicGroup) {
    const members = sum(group.members, (member) => classicBytes(member) + member.assignment.length);
    return members + textBytes(group.protocolType) + sum(group.pending.keys(), (id) => Cost.pending + textBytes(id));
  }
  const members = sum(group.members, ({ id, profile }) => profileBytes(id, profile));
  const matches = sum(group.matches.values(), (names) => names.length * Cost.partition);
  return members + matches + sum(group.members.patterns.keys(), programBytes) + assignedBytes(group);
}

export function* weighGroups(machines: Iterable<GroupMachine>): Generator<[string, number]> {
  for (const { groups, offsets } of machines) {
    for (const [id, group] of groups) {
      let committed = 0;
      for (const partitions of offsets.of(id).values()) {
        for (const { metadata } of partitions.values()) committed += Cost.offset + textBytes(metadata);
      }
      const pending = sum(offsets.pendingOf(id).values(), ({ size }) => size * Cost.pending);
      yield [id, groupBytes(id) + membersBytes(group) + committed + pending + offsets.of(id).size * 2 * Cost.entry];
    }
  }
}

/** Each method is called in the step that would make the change. */
export class GroupMemory {
  readonly #allowance: Allowance<string>;

  constructor(allowance: Allowance<string>) {
    this.#allowance = allowance;
  }

  join(group: Group | undefined, join: Join): void {
    const known = group && (group.members.get(join.memberId) ?? group.members.ofInstance(join.groupInstanceId));
    const heldBytes = !known ? 0 : 'profile' in known ? profileBytes(known.id, known.profile) : classicBytes(known);
    const protocols = sum(join.protocols, ({ name, metadata }) => protocolBytes(name, metadata));
    const sizeBytes = memberBytes(join.clientId, join.groupInstanceId) + protocols - heldBytes;
    this.#require(group, join, sizeBytes, !known);
  }

  sync(group: ClassicGroup, { groupId, memberId, assignments }: SyncGroupRequest): void {
    if (memberId !== group.leaderId || group.state !== 'CompletingRebalance') return;
    const heldBytes = sum(group.members, ({ assignment }) => assignment.length);
    this.#require(group, { groupId }, sum(assignments, ({ assignment }) => assignment.length) - heldBytes, false);
  }

  /** How many partitions a subscription brings shows only afterwards. */
  heartbeat<Reply>({ groups }: GroupMachine, request: ConsumerHeartbeat, step: () => Reply): Reply {
    const { groupId } = request;
    const beforeBytes = assignedBytes(groups.get(groupId));
    this.#subscribe(groups.get(groupId), request);
    const reply = step();
    this.#allowance.add(groupId, assignedBytes(groups.get(groupId)) - beforeBytes);
    return reply;
  }

  #subscribe(group: Group | undefined, request: ConsumerHeartbeat): void {
    const { memberId, memberEpoch, subscribedTopicNames: names, subscribedTopicRegex: source } = request;
    const members = group instanceof ConsumerGroup ? group.members : undefined;
    const former = members?.get(memberId) ?? members?.ofInstance(request.instanceId);
    if (memberEpoch < 0 || (memberEpoch > 0 && !former)) return;
    const {
      subscribedTopicNames = [],
      subscribedTopicRegex = '',
      rackId = null,
      instanceId = null,
    } = former?.profile ?? {};
    const wantedBytes = profileBytes(memberId, {
      ...request,
      instanceId: request.instanceId ?? instanceId,
      rackId: request.rackId ?? rackId,
      subscribedTopicNames: names ?? subscribedTopicNames,
      subscribedTopicRegex: source ?? subscribedTopicRegex,
      classicMemberMetadata: null,
    });
    const patternBytes = source && !members?.patterns.of(source) ? programBytes(source) : 0;
    const heldBytes = former ? profileBytes(former.id, former.profile) : 0;
    this.#require(group, request, wantedBytes + patternBytes - heldBytes, !former);
  }

  /** An offset that only moves on costs nothing, and so is never refused. */
  admitsCommit(host: OffsetHost, commit: Commit): boolean {
    const { groupId: key, principal } = commit;
    const committed = host.offsets.of(key);
    const pending = host.offsets.pendingOf(key);
    const isNew = committed.size + pending.size === 0 && !host.ownerOf(key);
    let sizeBytes = 0;
    for (const { topic, partition } of commit.offsets) {
      const isPending = commit.transaction && pending.get(topic.name)?.has(partition.partitionIndex);
      const known = isPending ? undefined : committed.get(topic.name)?.get(partition.partitionIndex);
      sizeBytes += textBytes(partition.committedMetadata) + (known ? -textBytes(known.metadata) : Cost.offset);
    }
    return this.#allowance.admits({ key, principal, isNew, sizeBytes: sizeBytes + (isNew ? groupBytes(key) : 0) });
  }

  #require(group: Group | undefined, asker: Pick<Join, 'groupId' | 'principal'>, bytes: number, isNew: boolean): void {
    const { groupId: key, principal } = asker;
    if (this.#allowance.admits({ key, principal, isNew, sizeBytes: bytes + (group ? 0 : groupBytes(key)) })) return;
    throw new KafkaError(ErrorCode.GROUP_MAX_SIZE_REACHED, "The broker's memory for groups is used up.");
  }
}
