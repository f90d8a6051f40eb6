import { ErrorCode } from '../../protocol/errors.ts';
import { Roster } from '../roster.ts';
import type { Timer } from './timer.ts';

/** Each protocol's opaque metadata, in the member's order of preference. */
export type Protocols = ReadonlyMap<string, Buffer>;

export interface Member {
  readonly id: string;
  /** Set for a static member, which keeps its place and assignment when it restarts. */
  readonly instanceId: string | null;
  readonly clientId: string;
  readonly clientHost: string;
  readonly session: Timer;
  sessionTimeoutMs: number;
  rebalanceTimeoutMs: number;
  /** Changed only by `Members.setProtocols`. */
  protocols: Protocols;
  assignment: Buffer;
  /** Until its first join is answered. */
  isNew: boolean;
}

/** How a request names its sender. */
export interface Identity {
  memberId: string;
  groupInstanceId: string | null;
}

export function sameProtocols(a: Protocols, b: Protocols): boolean {
  const others = [...b];
  return a.size === b.size && [...a].every(([name, bytes], i) => others[i]![0] === name && others[i]![1].equals(bytes));
}

/** A group's members, indexed so that admitting one costs the same however many there are. */
export class Members extends Roster<Member> {
  /** How many members support each protocol. */
  readonly #support = new Map<string, number>();

  /** The sender of a request, or why it is not a member. */
  identify({ memberId, groupInstanceId }: Identity): Member | ErrorCode {
    const member = groupInstanceId === null ? this.get(memberId) : this.ofInstance(groupInstanceId);
    if (!member) return ErrorCode.UNKNOWN_MEMBER_ID;
    return member.id === memberId ? member : ErrorCode.FENCED_INSTANCE_ID;
  }

  add(member: Member): void {
    this.enter(member, member.instanceId);
    this.#count(member.protocols, 1);
  }

  delete(member: Member): void {
    this.strike(member, member.instanceId);
    this.#count(member.protocols, -1);
  }

  setProtocols(member: Member, protocols: Protocols): void {
    this.#count(member.protocols, -1);
    member.protocols = protocols;
    this.#count(protocols, 1);
  }

  /** The first of these protocols that every member supports. */
  firstShared(protocols: Protocols): string | undefined {
    for (const name of protocols.keys()) if ((this.#support.get(name) ?? 0) === this.size) return name;
    return undefined;
  }

  /** Each member votes for its favourite among the shared protocols. A tie goes to `incumbent`, if it is in it. */
  vote(incumbent: string | null): string | null {
    const votes = new Map<string | null, number>([[incumbent, 0]]);
    for (const { protocols } of this) {
      const name = this.firstShared(protocols) ?? null;
      votes.set(name, (votes.get(name) ?? 0) + 1);
    }
    return this.size === 0 ? null : [...votes].reduce((best, next) => (next[1] > best[1] ? next : best))[0];
  }

  #count(protocols: Protocols, change: number): void {
    for (const name of protocols.keys()) {
      const count = (this.#support.get(name) ?? 0) + change;
      if (count === 0) this.#support.delete(name);
      else this.#support.set(name, count);
    }
  }
}
