import { ASSIGNORS } from './assignors/index.ts';
import { Counts } from './counts.ts';
import { subscriptionKey, type Member, type Profile } from './member.ts';

/** A consumer group's members, indexed so that no heartbeat has to go through them. */
export class Members {
  readonly topicNames = new Counts<string>();
  readonly patterns = new Counts<string>();
  /** Grows when a topic name or a pattern gains its first subscriber or loses its last. */
  subscriptionsVersion = 0;
  readonly #byId = new Map<string, Member>();
  readonly #byInstance = new Map<string, Member>();
  readonly #assignorVotes = new Counts<string | null>();
  readonly #classicProtocols = new Counts<string>();
  #classicCount = 0;

  get size(): number {
    return this.#byId.size;
  }

  /** How many of them use the classic protocol. */
  get classicCount(): number {
    return this.#classicCount;
  }

  /** The one that most members ask for. */
  get assignor(): string {
    const votes = this.#assignorVotes;
    return [...ASSIGNORS.keys()].reduce((best, name) => (votes.of(name) > votes.of(best) ? name : best));
  }

  [Symbol.iterator](): IterableIterator<Member> {
    return this.#byId.values();
  }

  get(memberId: string): Member | undefined {
    return this.#byId.get(memberId);
  }

  ofInstance(instanceId: string | null): Member | undefined {
    return instanceId === null ? undefined : this.#byInstance.get(instanceId);
  }

  /** Whether every classic member supports the protocol. */
  allSupport(protocol: string): boolean {
    return this.#classicProtocols.of(protocol) === this.#classicCount;
  }

  replay(id: string, profile: Profile | null): void {
    const former = this.get(id);
    if (profile) {
      const member = { id, profile, subscriptionKey: subscriptionKey(profile) };
      this.#byId.set(id, member);
      if (profile.instanceId !== null) this.#byInstance.set(profile.instanceId, member);
      this.#count(profile, 1);
    } else {
      this.#byId.delete(id);
    }
    if (!former) return;
    const { instanceId } = former.profile;
    if (instanceId !== null && this.ofInstance(instanceId) === former) this.#byInstance.delete(instanceId);
    this.#count(former.profile, -1);
  }

  #count(profile: Profile, change: 1 | -1): void {
    const { subscribedTopicNames, subscribedTopicRegex, classicMemberMetadata: classic } = profile;
    for (const name of subscribedTopicNames) if (this.topicNames.add(name, change)) this.subscriptionsVersion++;
    if (subscribedTopicRegex && this.patterns.add(subscribedTopicRegex, change)) this.subscriptionsVersion++;
    this.#assignorVotes.add(profile.serverAssignor, change);
    if (classic) this.#classicCount += change;
    for (const { name } of classic?.supportedProtocols ?? []) this.#classicProtocols.add(name, change);
  }
}
