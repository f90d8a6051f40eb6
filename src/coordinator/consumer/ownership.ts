import type { ConsumerGroupCurrentMemberAssignmentValue } from '../../protocol/generated/messages.ts';
import { Counts } from './counts.ts';
import { MemberState, NO_PROGRESS, type Progress } from './member.ts';
import { fromHeldList } from './partitions.ts';

/** Each member's progress, and which partitions that leaves free. */
export class Ownership {
  readonly #byMember = new Map<string, Progress>();
  /** Counted, because a compacted log can show a partition's next owner before its last one lets go. */
  readonly #owners = new Map<string, Counts<number>>();
  readonly #stableByEpoch = new Counts<number>();

  of(memberId: string): Progress {
    return this.#byMember.get(memberId) ?? NO_PROGRESS;
  }

  isOwned(topicId: string, partition: number): boolean {
    return (this.#owners.get(topicId)?.of(partition) ?? 0) > 0;
  }

  /** How many members have all of this epoch's target. */
  stableIn(epoch: number): number {
    return this.#stableByEpoch.of(epoch);
  }

  replay(memberId: string, value: ConsumerGroupCurrentMemberAssignmentValue | null): void {
    const former = this.#byMember.get(memberId);
    if (former) this.#count(former, -1);
    if (!value) return void this.#byMember.delete(memberId);
    const { memberEpoch: epoch, previousMemberEpoch: previousEpoch, state } = value;
    const assigned = fromHeldList(value.assignedPartitions, epoch);
    const revoking = fromHeldList(value.partitionsPendingRevocation, epoch);
    const progress = { epoch, previousEpoch, state, assigned, revoking };
    this.#byMember.set(memberId, progress);
    this.#count(progress, 1);
  }

  #count({ epoch, state, assigned, revoking }: Progress, change: 1 | -1): void {
    if (state === MemberState.stable) this.#stableByEpoch.add(epoch, change);
    for (const [topicId, partitions] of [...assigned, ...revoking]) {
      const owners = this.#owners.get(topicId) ?? new Counts();
      for (const partition of partitions.keys()) owners.add(partition, change);
      if (owners.size > 0) this.#owners.set(topicId, owners);
      else this.#owners.delete(topicId);
    }
  }
}
