/** A consumer group to which members are added, and from which the newest is taken. */
export interface Group {
  /** Resolves, like `shrink`, once every member holds its new share of the partitions. */
  grow(count: number): Promise<void>;
  shrink(): Promise<void>;
  /** The partitions that the broker gave each member. */
  readonly shares: readonly (readonly number[])[];
  /** How long to leave the group alone before its next change. */
  restMs?(): number;
  close(): void;
}

export const GROUP = { groupId: 'bench', rebalanceTimeoutMs: 300_000 };
export const MEMBERS = 200;
export const GROUP_PARTITIONS = 1000;
