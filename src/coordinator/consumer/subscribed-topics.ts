import { createHash } from 'node:crypto';
import type { Profile } from './member.ts';
import type { Members } from './members.ts';
import type { Pattern } from './pattern.ts';
import type { TopicDirectory, TopicShape } from './topic-directory.ts';
import { Viewers } from './viewers.ts';

/** The topics behind a group's subscriptions, worked out again only after either has changed. */
export class SubscribedTopics {
  hash = 0;
  patterns: ReadonlyMap<string, Pattern> = new Map();
  /** Whether the patterns' matches may differ from their records. */
  hasNews = false;
  readonly viewers = new Viewers();
  readonly #members: Members;
  readonly #directory: TopicDirectory;
  #seen: ReadonlyMap<string, readonly string[]> | undefined;
  #version = -1;
  #postponed: string | null = null;

  constructor(members: Members, directory: TopicDirectory) {
    this.#members = members;
    this.#directory = directory;
  }

  /** Makes this pattern, if any, match nothing until the next call. */
  postpone(source: string | null): void {
    if (source !== this.#postponed) this.#version = -1;
    this.#postponed = source;
  }

  /** Throws `TopicsPending` if that takes waiting. */
  refresh(): void {
    // They only grow, so their sum changes whenever one does.
    const version = this.#members.subscriptionsVersion + this.#directory.version + this.viewers.version;
    if (version === this.#version) return;
    this.patterns = this.#directory.require(this.#members.patterns.keys());
    this.#seen = this.patterns.size > 0 ? this.viewers.screen(this.patterns) : undefined;
    this.hash = hashTopics(this.#find(this.#members.topicNames.keys(), this.patterns.keys()));
    this.hasNews = true;
    this.#version = version;
  }

  /** The hash of the present subscriptions, unless finding it takes waiting. */
  hashIfKnown(): number | undefined {
    const sources = [...this.#members.patterns.keys()];
    if (!this.#directory.isLoaded || !sources.every((source) => this.patterns.has(source))) return undefined;
    return hashTopics(this.#find(this.#members.topicNames.keys(), sources));
  }

  of({ subscribedTopicNames, subscribedTopicRegex }: Profile): TopicShape[] {
    return this.#find(subscribedTopicNames, subscribedTopicRegex ? [subscribedTopicRegex] : []);
  }

  matchesOf(source: string): Iterable<string> {
    return this.#seen?.get(source) ?? this.patterns.get(source)!.names;
  }

  #find(named: Iterable<string>, sources: Iterable<string>): TopicShape[] {
    const names = new Set(named);
    for (const source of sources) {
      if (source !== this.#postponed) for (const name of this.matchesOf(source)) names.add(name);
    }
    return [...names].sort().flatMap((name) => this.#directory.byName(name) ?? []);
  }
}

/** Changes when a topic comes, goes or grows. It has 48 bits, to fit a number, and is zero for no topics. */
export function hashTopics(topics: readonly TopicShape[]): number {
  if (topics.length === 0) return 0;
  const text = topics.map(({ id, partitionCount }) => `${id}${partitionCount}`).join();
  return createHash('sha256').update(text).digest().readUIntBE(0, 6);
}
