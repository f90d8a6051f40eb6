import type { Machine } from '../machine/machine.ts';
import { FOREIGN_KEYS } from './custody.ts';
import type { History } from './history.ts';

/** Names something that the broker has yet to do, if there is any. The manifests before `base` are not needed. */
export function findLeftover(machine: Machine, history: History, base: number): string | undefined {
  const { bucket, custody } = machine.setup;
  if (machine.peek('select number from changes').length > 0) return 'A change is not in the archive';
  const deleted = history.topics.filter(({ deletion }) => deletion?.knownAt);
  for (const [key, bytes] of bucket.objects) {
    if (FOREIGN_KEYS.includes(key) || key.startsWith('claims/') || custody.isOrphan(key)) continue;
    const isNeeded = key.startsWith('manifests/')
      ? Number(/\d+/.exec(key)) >= base
      : machine.neededKeys('key = ?', key)[0];
    if (!isNeeded) return `${key} is not needed, and stays in the bucket`;
    const topic = deleted.find(({ name }) => bytes.includes(`<${name}>`));
    if (topic) return `${key} still holds records of the deleted ${topic.name}`;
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
