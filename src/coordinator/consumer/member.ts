import type { ConsumerGroupMemberMetadataValue } from '../../protocol/generated/messages.ts';
import { NO_PARTITIONS, type Held } from './partitions.ts';

/** What a member has said about itself. Its topic names are sorted, and its pattern is empty if it has none. */
export type Profile = Readonly<ConsumerGroupMemberMetadataValue>;

export interface Member {
  readonly id: string;
  readonly profile: Profile;
  /** Equal for members that subscribe alike. */
  readonly subscriptionKey: string;
}

/** The member epochs with a meaning of their own. */
export const Epoch = { join: 0, leave: -1, leaveForNow: -2 } as const;

/**
 * - `stable`: it has all of the target of its epoch.
 * - `revoking`: it stays in its epoch until it reports that it has given up the partitions that it must.
 * - `waiting`: it is in the target's epoch, but others still own some of its partitions.
 */
export const MemberState = { stable: 0, revoking: 1, waiting: 2 } as const;

/** How far a member has come towards its target. It owns both sets of partitions. */
export interface Progress {
  readonly epoch: number;
  readonly previousEpoch: number;
  readonly state: number;
  readonly assigned: Held;
  readonly revoking: Held;
}

export const NO_PROGRESS: Progress = {
  epoch: Epoch.join,
  previousEpoch: -1,
  state: MemberState.stable,
  assigned: NO_PARTITIONS,
  revoking: NO_PARTITIONS,
};

export const BLANK_PROFILE: Profile = {
  instanceId: null,
  rackId: null,
  clientId: '',
  clientHost: '',
  subscribedTopicNames: [],
  subscribedTopicRegex: '',
  rebalanceTimeoutMs: -1,
  serverAssignor: null,
  classicMemberMetadata: null,
};

export function subscriptionKey({ subscribedTopicNames, subscribedTopicRegex }: Profile): string {
  return JSON.stringify([subscribedTopicRegex ?? '', subscribedTopicNames]);
}

export function sortedNames(names: Iterable<string>): string[] {
  return [...new Set(names)].sort();
}
