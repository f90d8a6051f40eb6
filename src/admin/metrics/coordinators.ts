import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Catalog } from '../../catalog/catalog.ts';
import type { GroupMachine } from '../../coordinator/group-machine.ts';
import { isOpen } from '../../coordinator/transactions/transaction.ts';
import type { Services } from '../../gateway/handler.ts';
import { by, countsBy, metric, type Metric } from './metric.ts';

const GROUP_STATES = ['Empty', 'Stable', 'PreparingRebalance', 'CompletingRebalance', 'Assigning', 'Reconciling'];
const OFFSETS_PER_TURN = 10_000;
/** For the partitions that are not in memory here, a scrape asks the catalog about this many topics. */
const MAX_LOOKUPS = 200;

type Parts = Pick<Services, 'groups' | 'transactions' | 'topics' | 'log' | 'clock'>;

export function coordinatorMetrics({ groups, transactions, clock }: Parts): Metric[] {
  const states = groups.held.flatMap((machine) => Array.from(machine.groups.values(), ({ state }) => state));
  let [openCount, oldestMs] = [0, 0];
  for (const machine of transactions.held) {
    for (const transaction of machine.transactions.values()) {
      if (!isOpen(transaction)) continue;
      openCount++;
      oldestMs = Math.max(oldestMs, clock.now() - transaction.startedAtMs);
    }
  }
  return [
    metric('groups', countsBy('state', GROUP_STATES, states), 'Groups that this broker coordinates.'),
    metric('transactions_open', openCount, 'Open transactions that it coordinates.'),
    metric('transaction_age_max_seconds', oldestMs / 1000, 'The age of the oldest, which holds read_committed up.'),
  ];
}

function* committedIn(machines: GroupMachine[]): Generator<[hasMembers: boolean, string, number, offset: number]> {
  for (const { groups, offsets } of machines) {
    for (const [id, group] of groups) {
      for (const [topic, partitions] of offsets.of(id)) {
        for (const [index, { offset }] of partitions) yield [group.state !== 'Empty', topic, index, Number(offset)];
      }
    }
  }
}

/** It loads no partition, so one that another gateway leads counts as of its last seal. */
export async function lagMetrics({ groups, topics, log }: Parts, catalog: Catalog): Promise<Metric[]> {
  type Range = { startOffset: number; endOffset: number };
  const sealed = new Map<string, Map<number, Range>>();
  async function lookUp(name: string): Promise<void> {
    const topic = await topics.byName(name);
    const rows = topic ? await catalog.sealedPartitions(topic.id) : [];
    sealed.set(name, new Map(rows.map((row) => [row.partition, row])));
  }

  await groups.loadAll();
  const worst = { some: 0, none: 0 };
  let count = 0;
  for (const [hasMembers, name, index, offset] of committedIn(groups.held)) {
    if (++count % OFFSETS_PER_TURN === 0) await nextTurn();
    const topic = topics.cached(name);
    const held = topic && log.partitions.held(topic, index);
    if (!held && !sealed.has(name) && sealed.size < MAX_LOOKUPS) await lookUp(name);
    const range = held ?? sealed.get(name)?.get(index);
    if (!range || offset < 0) continue;
    const members = hasMembers ? 'some' : 'none';
    worst[members] = Math.max(worst[members], range.endOffset - Math.max(offset, range.startOffset));
  }
  const help = 'The most that a group is behind in one partition, among those with some members or none.';
  return [metric('group_lag_max_records', by('members', Object.entries(worst)), help)];
}
