import type { Partitions } from '../partitions.ts';
import type { TopicShape } from '../topic-directory.ts';

export interface Subscriber {
  readonly id: string;
  readonly instanceId: string | null;
  /** Each once. Members with the same subscription share one array, so that it is gone through once. */
  readonly topics: readonly TopicShape[];
  /** Its last target, which may name partitions that are gone or that another member's names too. */
  readonly previous: Partitions;
  /** How long until it can be told of a change. Among equals, the soonest gives or takes a partition. */
  readonly waitMs?: number;
}

/** Gives each partition of a subscribed topic to one of its subscribers. The result is by member id. */
export type Assignor = (subscribers: readonly Subscriber[]) => Map<string, Partitions>;

/** Topics that have the same subscribers, so that any of their partitions can go to any of these members. */
export interface Pool<Member> {
  readonly topics: TopicShape[];
  readonly members: Member[];
}

export function poolsOf<Member extends Subscriber>(members: readonly Member[]): Pool<Member>[] {
  const bySubscription = new Map<readonly TopicShape[], Member[]>();
  for (const member of members) append(bySubscription, member.topics, member);
  const alike = [...bySubscription.values()];

  // By id, since each subscription has objects of its own.
  const subscriptionsOf = new Map<string, number[]>();
  const shapes = new Map<string, TopicShape>();
  [...bySubscription.keys()].forEach((topics, index) => {
    for (const topic of topics) {
      append(subscriptionsOf, topic.id, index);
      shapes.set(topic.id, topic);
    }
  });

  const pools = new Map<string, Pool<Member>>();
  for (const [id, indexes] of subscriptionsOf) {
    const topic = shapes.get(id)!;
    const key = indexes.join();
    const pool = pools.get(key);
    if (pool) pool.topics.push(topic);
    else pools.set(key, { topics: [topic], members: indexes.flatMap((index) => alike[index]!) });
  }
  return [...pools.values()];
}

export function append<Key, Value>(lists: Map<Key, Value[]>, key: Key, value: Value): void {
  const list = lists.get(key);
  if (list) list.push(value);
  else lists.set(key, [value]);
}
