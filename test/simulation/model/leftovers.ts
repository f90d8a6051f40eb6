import type { Machine } from '../machine/machine.ts';
import { FOREIGN_KEYS } from './custody.ts';
import { endOf, placedBatches, valuePrefix, type History, type Topic } from './history.ts';

/** How the values of a topic's deleted and expired records start. */
function droppedValues(machine: Machine, topic: Topic): string[] {
  if (topic.deletion?.knownAt) return [valuePrefix(topic)];
  const starts = 'select startOffset from partitions join topics on id = topicId where name = ? and partition = ?';
  return topic.partitions.flatMap((partition) => {
    const [start = 0] = machine.peek<number>(starts, topic.name, partition.index);
    const gone = placedBatches(partition).filter((batch) => endOf(batch) <= start);
    return gone.map(({ id }) => `${valuePrefix(topic)}${id} `);
  });
}

/** Names something that the broker has yet to do, if there is any. The manifests before `base` are not needed. */
export function findLeftover(machine: Machine, history: History, base: number): string | undefined {
  const { bucket, custody } = machine.setup;
  if (machine.peek('select number from changes').length > 0) return 'A change is not in the archive';
  const dropped = history.topics.flatMap((topic) => droppedValues(machine, topic));
  for (const [key, bytes] of bucket.objects) {
    if (FOREIGN_KEYS.includes(key) || key.startsWith('claims/') || custody.isOrphan(key)) continue;
    const isNeeded = key.startsWith('manifests/')
      ? Number(/\d+/.exec(key)) >= base
      : machine.neededKeys('key = ?', key)[0];
    if (!isNeeded) return `${key} is not needed, and stays in the bucket`;
    const value = dropped.find((each) => bytes.includes(each));
    if (value) return `${key} still holds the deleted or expired ${value}`;
  }
  return undefined;
}

/** A segment's file that the catalog does not have. */
export function findStray(machine: Machine): string | undefined {
  const local = machine.peek<number>('select id from segments where local = 1');
  return [...machine.disk.files.keys()].find(
    (path) => path.endsWith('.segment') && !local.includes(Number(/\d+/.exec(path))),
  );
}
