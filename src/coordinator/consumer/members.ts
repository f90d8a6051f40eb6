import { Roster } from '../roster.ts';
import { ASSIGNORS } from './assignors/index.ts';
import { Counts } from './counts.ts';
import { subscriptionKey, type Member, type Profile } from './member.ts';

/** A consumer group's members, indexed so that no heartbeat has to go through them. */
export class Members extends Roster<Member> {
  readonly topicNames = new Counts<string>();
  readonly patterns = new Counts<string>();
  /** Grows when a topic name or a pattern gains its first subscriber or loses its last. */
  subscriptionsVersion = 0;
  readonly #assignorVotes = new Counts<string | null>();
  readonly #classicProtocols = new Counts<string>();
  #classicCount = 0;

  /** How many of them use the classic protocol. */
  get classicCount(): number {
    return this.#classicCount;
  }

  /** The one that most members ask for. */
  get assignor(): string {
    const votes = this.#assignorVotes;
    return [...ASSIGNORS.keys()].reduce((best, name) => (votes.of(name) > votes.of(best) ? name : best));
  }

  /** Whether every classic member supports the protocol. */
  allSupport(protocol: string): boolean {
    return this.#classicProtocols.of(protocol) === this.#classicCount;
  }

  replay(id: string, profile: Profile | null): void {
    const former = this.get(id);
    if (profile) {
      this.enter({ id, profile, subscriptionKey: subscriptionKey(profile) }, profile.instanceId);
      this.#count(profile, 1);
    }
    if (!former) return;
    this.strike(former, former.profile.instanceId);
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
