import { addPartition } from '../partitions.ts';
import { append, poolsOf, type Assignor, type Pool, type Subscriber } from './pools.ts';

/** Bounds the work where load can spread only along a long chain of overlapping subscriptions. */
const MAX_PASSES = 32;

interface Loaded extends Subscriber {
  /** How many partitions it has, in all pools. */
  load: number;
  readonly waitMs: number;
}

interface Partition {
  topicId: string;
  index: number;
}

interface Share extends Pool<Loaded> {
  /** Only the members that have some. */
  readonly held: Map<Loaded, Partition[]>;
  readonly free: Partition[];
}

/**
 * Leaves partitions where they are, hands the rest to the least loaded, and then moves a partition only to a
 * subscriber that has at least two fewer than its owner. With equal subscriptions, that is the fewest moves possible.
 */
export const assignUniformly: Assignor = (subscribers) => {
  const members = subscribers.map(({ id, instanceId, topics, previous, waitMs = 0 }) => ({
    id,
    instanceId,
    topics,
    previous,
    waitMs,
    load: 0,
  }));
  // Partitions with the least choice of owner go first.
  const shares = poolsOf(members)
    .sort((a, b) => a.members.length - b.members.length)
    .map(keepPrevious);
  for (const share of shares) {
    const takers = leastLoaded(share.members);
    for (const partition of share.free) give(share, takers.next().value, partition);
  }
  for (let pass = 0; pass < MAX_PASSES; pass++) if (!shares.map(level).includes(true)) break;

  const targets = new Map(members.map(({ id }) => [id, new Map<string, Set<number>>()]));
  for (const { held } of shares) {
    for (const [{ id }, partitions] of held) {
      const target = targets.get(id)!;
      for (const { topicId, index } of partitions) addPartition(target, topicId, index);
    }
  }
  return targets;
};

function keepPrevious(pool: Pool<Loaded>): Share {
  const share: Share = { ...pool, held: new Map(), free: [] };
  const taken = new Map(pool.topics.map(({ id, partitionCount }) => [id, new Uint8Array(partitionCount)]));
  for (const member of pool.members) {
    for (const topicId of (taken.size < member.previous.size ? taken : member.previous).keys()) {
      const flags = taken.get(topicId);
      for (const index of member.previous.get(topicId)?.keys() ?? []) {
        if (flags?.[index] !== 0) continue;
        flags[index] = 1;
        give(share, member, { topicId, index });
      }
    }
  }
  for (const [topicId, flags] of taken) flags.forEach((flag, index) => flag || share.free.push({ topicId, index }));
  return share;
}

function give({ held }: Share, member: Loaded, partition: Partition): void {
  append(held, member, partition);
  member.load++;
}

/** Returns whether any partition moved. */
function level(share: Share): boolean {
  const takers = leastLoaded(share.members);
  const givers = new Set<Loaded>();
  for (const giver of mostLoaded(share.held)) {
    const taker = takers.next().value;
    if (giver.load - taker.load < 2) break;
    const partitions = share.held.get(giver)!;
    // Giving the highest indexes first takes some of each topic, rather than all of one.
    if (!givers.has(giver)) partitions.sort((a, b) => a.index - b.index);
    givers.add(giver);
    give(share, taker, partitions.pop()!);
    giver.load--;
    if (partitions.length === 0) share.held.delete(giver);
  }
  return givers.size > 0;
}

/** Yields the member with the lowest load, given that each one yielded gains a partition. */
function* leastLoaded(members: readonly Loaded[]): Generator<Loaded, never> {
  const rising = members.toSorted((a, b) => a.load - b.load || a.waitMs - b.waitMs);
  for (let load = rising[0]!.load, width = 0; ; load++) {
    while (width < rising.length && rising[width]!.load <= load) width++;
    for (let index = 0; index < width; index++) yield rising[index]!;
  }
}

/** Yields the holder with the highest load, given that each one yielded loses a partition. */
function* mostLoaded(held: Share['held']): Generator<Loaded> {
  const waiting = [...held.keys()].sort((a, b) => a.load - b.load || b.waitMs - a.waitMs);
  let highest: Loaded[] = [];
  while (highest.length + waiting.length > 0) {
    const { load } = highest[0] ?? waiting.at(-1)!;
    while (waiting.length > 0 && waiting.at(-1)!.load >= load) highest.push(waiting.pop()!);
    yield* highest;
    highest = highest.filter((member) => held.has(member));
  }
}
