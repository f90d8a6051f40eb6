// What a read-only broker takes from another broker's changes.
import type { Change, TableRows } from '../../catalog/rows.ts';
import { isInternalTopic } from '../../storage/internal-topics.ts';

/** By topic id and partition, how many bytes have arrived. A partition that changed otherwise has 0. */
export type Arrivals = Map<string, Map<number, number>>;

function without(change: { type: 'rows' } & TableRows, column: string, isLeftOut: (value: string) => boolean): Change {
  const at = change.columns.indexOf(column);
  return { ...change, rows: change.rows.filter((row) => !isLeftOut(row[at] as string)) };
}

/**
 * Leaves out the source's groups and transactions, and the keys that it means to delete. The catalog then drops the
 * extents of the internal topics by itself, as it does those of any topic that it lacks.
 */
export function forFollower(change: Change): Change | [] {
  if (change.type === 'topic') return isInternalTopic(change.topic.name) ? [] : change;
  if (change.type === 'configs') return change.kind === 'group' ? [] : change;
  if (change.type === 'retire') return { ...change, keys: [] };
  if (change.type !== 'rows') return change;
  if (change.table === 'topics') return without(change, 'name', isInternalTopic);
  if (change.table === 'configs') return without(change, 'kind', (kind) => kind === 'group');
  return change.table === 'garbage' ? [] : change;
}

/** Nothing if the changes concern every partition, as a new leader epoch does. */
export function arrivalsOf(changes: Change[]): Arrivals | undefined {
  if (changes.some(({ type }) => type === 'restored' || type === 'leader-epoch')) return undefined;
  const arrivals: Arrivals = new Map();
  const add = ({ topicId, partition }: { topicId: string; partition: number }, sizeBytes: number): void => {
    const ofTopic = arrivals.get(topicId) ?? new Map<number, number>();
    arrivals.set(topicId, ofTopic.set(partition, (ofTopic.get(partition) ?? 0) + sizeBytes));
  };
  for (const change of changes) {
    if (change.type === 'trim') add(change, 0);
    if (change.type === 'seal') for (const extent of change.extents) add(extent, extent.sizeBytes);
    if (change.type === 'rewrite') for (const extent of change.extents) add(extent, 0);
  }
  return arrivals;
}
