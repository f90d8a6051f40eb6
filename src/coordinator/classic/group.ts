import { ErrorCode } from '../../protocol/errors.ts';
import type { JoinGroupResponseInput, SyncGroupResponseInput } from '../../protocol/generated/messages.ts';
import { NO_BYTES } from '../../protocol/reader.ts';
import type { GroupContext } from '../group-records.ts';
import { Members, type Identity, type Member } from './members.ts';
import { ParkedReplies } from './parked-replies.ts';
import { Timer } from './timer.ts';

export type JoinReply = JoinGroupResponseInput;
export type SyncReply = SyncGroupResponseInput;

/**
 * - `Empty`: no members, though it may have offsets. A join leads to `PreparingRebalance`.
 * - `PreparingRebalance`: joins wait until every member has sent one, or time is up. That starts a generation and
 *   leads to `CompletingRebalance`, or to `Empty` if nobody is left.
 * - `CompletingRebalance`: syncs wait for the leader's, whose assignments lead to `Stable`.
 * - `Stable`: members heartbeat and commit.
 *
 * In the last two, a member that comes, goes or changes leads back to `PreparingRebalance`. Only `Empty` and `Stable`
 * are recorded, and a group enters them only by replaying its record.
 */
export type ClassicState = 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable';

/** A group on the classic protocol, in which the members' leader computes the assignments. */
export class ClassicGroup {
  readonly id: string;
  readonly context: GroupContext;
  state: ClassicState = 'Empty';
  generation = 0;
  /** Empty for a group that has only ever stored offsets. */
  protocolType = '';
  protocol: string | null = null;
  leaderId: string | null = null;
  /** When it last became `Empty` or `Stable`. */
  recordedAtMs: number | undefined;
  readonly members = new Members();
  /** Ids that were handed out and not yet used in a join, each with the timer that forgets it. */
  readonly pending = new Map<string, Timer>();
  /** The members that have not asked for this generation's assignment. */
  readonly unsynced = new Set<Member>();
  readonly joins = new ParkedReplies<JoinReply>((memberId) => ({
    errorCode: ErrorCode.REBALANCE_IN_PROGRESS,
    memberId,
  }));
  readonly syncs = new ParkedReplies<SyncReply>(() => ({ errorCode: ErrorCode.REBALANCE_IN_PROGRESS }));
  /** Ends the wait for joins or, after it, the wait for syncs. */
  readonly deadline: Timer;
  /** Set while the first rebalance after `Empty` holds back for more members. */
  initialWait: { hasNewMember: boolean } | undefined;

  constructor(id: string, context: GroupContext) {
    this.id = id;
    this.context = context;
    this.deadline = new Timer(context);
  }

  /** The longest that any member asked for. */
  rebalanceTimeoutMs(): number {
    let longestMs = 0;
    for (const member of this.members) longestMs = Math.max(longestMs, member.rebalanceTimeoutMs);
    return longestMs;
  }

  /** What the member sent for the chosen protocol. */
  metadataOf(member: Member): Buffer {
    return member.protocols.get(this.protocol ?? '') ?? NO_BYTES;
  }

  /** The sender of a request, or why it is not a member of this generation. */
  identify(identity: Identity, generation: number): Member | ErrorCode {
    const member = this.members.identify(identity);
    return typeof member === 'number' || generation === this.generation ? member : ErrorCode.ILLEGAL_GENERATION;
  }

  /** Takes a member out and refuses its waiting requests. The caller sees to the rebalance. */
  remove(member: Member, errorCode: ErrorCode = ErrorCode.UNKNOWN_MEMBER_ID): void {
    this.joins.answer(member.id, { errorCode, memberId: errorCode === ErrorCode.UNKNOWN_MEMBER_ID ? '' : member.id });
    this.syncs.answer(member.id, { errorCode });
    member.session.cancel();
    this.unsynced.delete(member);
    this.members.delete(member);
    if (this.leaderId === member.id) this.leaderId = null;
  }

  /** Ends its timers, when it is deleted or becomes a consumer group. Members that wait are told to join again. */
  close(): void {
    this.deadline.cancel();
    for (const member of this.members) this.remove(member, ErrorCode.REBALANCE_IN_PROGRESS);
    for (const memberId of this.pending.keys()) this.removePending(memberId);
  }

  /** Returns whether the id was pending. */
  removePending(memberId: string): boolean {
    this.pending.get(memberId)?.cancel();
    return this.pending.delete(memberId);
  }
}
