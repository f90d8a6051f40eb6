import type { ConsumerGroup } from './group.ts';
import { MemberState, type Progress } from './member.ts';
import { has, hold, NO_PARTITIONS, samePartitions, some, type Held, type Partitions } from './partitions.ts';

/**
 * Takes a member one step towards its target. It first gives up what it must, and only then enters the target's
 * epoch and gets the partitions that nobody owns. `owned` is what it reports, or null if it reports nothing.
 */
export function reconcile(group: ConsumerGroup, memberId: string, owned: Partitions | null): void {
  const now = group.ownership.of(memberId);
  if (now.state === MemberState.stable && now.epoch === group.targetEpoch) return;
  if (now.state === MemberState.revoking && mayOwn(owned, now.revoking)) return;
  const target = group.targetOf(memberId);
  const next = revoke(now, target, owned) ?? advance(group, now, target);
  const isSame = next.epoch === now.epoch && next.state === now.state && samePartitions(next.assigned, now.assigned);
  if (!isSame) group.store(group.records.progress(memberId, next));
}

/** A member that has yet to give up some partitions is told at once to give up those of topics that it has dropped. */
export function revokeUnsubscribed(group: ConsumerGroup, memberId: string, owned: Partitions | null): void {
  const now = group.ownership.of(memberId);
  const topicIds = new Set(group.topics.of(group.members.get(memberId)!.profile).map(({ id }) => id));
  const assigned = new Map([...now.assigned].filter(([topicId]) => topicIds.has(topicId)));
  if (assigned.size === now.assigned.size) return;
  const revoking = new Map(now.revoking);
  for (const [topicId, held] of now.assigned) {
    if (!topicIds.has(topicId)) revoking.set(topicId, new Map([...held, ...(revoking.get(topicId) ?? [])]));
  }
  const next = mayOwn(owned, revoking) ? { state: MemberState.revoking, assigned, revoking } : { assigned };
  group.store(group.records.progress(memberId, { ...now, ...next }));
}

function mayOwn(owned: Partitions | null, partitions: Held): boolean {
  return some(partitions, (topicId, partition) => !owned || has(owned, topicId, partition));
}

function revoke(now: Progress, target: Partitions, owned: Partitions | null): Progress | undefined {
  const whereTargeted = (isTargeted: boolean): Held =>
    hold(now.assigned, (topicId, partition) =>
      has(target, topicId, partition) === isTargeted ? now.assigned.get(topicId)!.get(partition) : undefined,
    );
  const revoking = whereTargeted(false);
  if (!mayOwn(owned, revoking)) return undefined;
  return { ...now, state: MemberState.revoking, assigned: whereTargeted(true), revoking };
}

function advance({ ownership, targetEpoch: epoch }: ConsumerGroup, now: Progress, target: Partitions): Progress {
  let state: number = MemberState.stable;
  const assigned = hold(target, (topicId, partition) => {
    const heldSince = now.assigned.get(topicId)?.get(partition);
    if (heldSince !== undefined) return heldSince;
    if (!ownership.isOwned(topicId, partition) || has(now.revoking, topicId, partition)) return epoch;
    state = MemberState.waiting;
    return undefined;
  });
  const previousEpoch = epoch === now.epoch ? now.previousEpoch : now.epoch;
  return { epoch, previousEpoch, state, assigned, revoking: NO_PARTITIONS };
}
