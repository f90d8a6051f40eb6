// Sets of partitions, by topic id. None holds a topic without partitions.

export type Partitions = ReadonlyMap<string, ReadonlySet<number> | ReadonlyMap<number, number>>;
/** Each partition with the member epoch in which its owner got it. */
export type Held = ReadonlyMap<string, ReadonlyMap<number, number>>;

export interface TopicPartitions {
  topicId: string;
  partitions: number[];
}

export interface HeldTopic extends TopicPartitions {
  assignmentEpochs: number[] | null;
}

export const NO_PARTITIONS: Held = new Map();

export function has(set: Partitions, topicId: string, partition: number): boolean {
  return set.get(topicId)?.has(partition) ?? false;
}

export function some(set: Partitions, test: (topicId: string, partition: number) => boolean): boolean {
  for (const [topicId, partitions] of set) {
    for (const partition of partitions.keys()) if (test(topicId, partition)) return true;
  }
  return false;
}

export function isSubset(part: Partitions, whole: Partitions): boolean {
  return !some(part, (topicId, partition) => !has(whole, topicId, partition));
}

export function samePartitions(a: Partitions, b: Partitions): boolean {
  return a === b || (isSubset(a, b) && isSubset(b, a));
}

/** The partitions to which `epochOf` gives an epoch. */
export function hold(set: Partitions, epochOf: (topicId: string, partition: number) => number | undefined): Held {
  const held = new Map<string, Map<number, number>>();
  for (const [topicId, partitions] of set) {
    const epochs = new Map<number, number>();
    for (const partition of partitions.keys()) {
      const epoch = epochOf(topicId, partition);
      if (epoch !== undefined) epochs.set(partition, epoch);
    }
    if (epochs.size > 0) held.set(topicId, epochs);
  }
  return held;
}

export function addPartition(set: Map<string, Set<number>>, topicId: string, partition: number): void {
  const partitions = set.get(topicId);
  if (partitions) partitions.add(partition);
  else set.set(topicId, new Set([partition]));
}

export function fromList(list: readonly TopicPartitions[]): Partitions {
  const set = new Map<string, Set<number>>();
  for (const { topicId, partitions } of list) for (const partition of partitions) addPartition(set, topicId, partition);
  return set;
}

export function toList(set: Partitions): TopicPartitions[] {
  return Array.from(set, ([topicId, held]) => ({ topicId, partitions: [...held.keys()].sort((a, b) => a - b) }));
}

export function fromHeldList(list: readonly HeldTopic[], fallbackEpoch: number): Held {
  return new Map(
    list.map(({ topicId, partitions, assignmentEpochs }) => [
      topicId,
      new Map(partitions.map((partition, index) => [partition, assignmentEpochs?.[index] ?? fallbackEpoch])),
    ]),
  );
}

export function toHeldList(held: Held): HeldTopic[] {
  return Array.from(held, ([topicId, epochs]) => ({
    topicId,
    partitions: [...epochs.keys()],
    assignmentEpochs: [...epochs.values()],
  }));
}
