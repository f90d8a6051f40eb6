// All that offsets need to know of groups, whatever protocol those use.
import type { ErrorCode } from '../../protocol/errors.ts';
import type { Context } from '../runtime/machine.ts';
import type { Commit } from './commit.ts';
import type { OffsetRecord } from './offset-record.ts';
import type { OffsetStore } from './offset-store.ts';

/** How OffsetFetch names its sender from v9 on. */
export interface Fetcher {
  memberId: string | null;
  memberEpoch: number;
}

/** A group, as its offsets see it. */
export interface OffsetOwner {
  /** Whether the sender may commit. */
  admitCommit(commit: Commit): ErrorCode;
  /** Whether the sender may read. Without this, anyone may. */
  admitFetch?(fetcher: Fetcher): ErrorCode;
  /** The topics whose offsets neither expire nor can be deleted. Undefined if there are members that are not consumers. */
  subscribedTopics(): Pick<ReadonlySet<string>, 'has'> | undefined;
  /** When its last member left. Undefined if it has members, or never had any. */
  readonly emptySinceMs: number | undefined;
}

/** One partition of `__consumer_offsets`. */
export interface OffsetHost {
  readonly context: Context<OffsetRecord>;
  readonly offsets: OffsetStore;
  ownerOf(groupId: string): OffsetOwner | undefined;
}
