// What clients may take of the broker's memory and connections.
import type { Ports } from '../broker.ts';
import { Doorkeeper } from '../gateway/limits/doorkeeper.ts';
import { MemoryBudget } from '../gateway/limits/memory-budget.ts';
import { connectionsWithinFileLimit } from '../gateway/limits/open-files.ts';
import { weighProducers } from '../gateway/limits/producer-memory.ts';
import type { BrokerOptions } from '../options.ts';
import { PartitionLimit } from '../storage/partition-limit.ts';
import { Allowance } from '../system/allowance.ts';
import { Refusals } from '../system/refusals.ts';
import type { Opened, Role } from './role.ts';

/** The parts of --state-memory. */
const STATE_SHARES = { groups: 3 / 8, transactional_ids: 1 / 8, producers: 1 / 2 } as const;

export interface Limits {
  memoryBudget: MemoryBudget;
  doorkeeper: Doorkeeper;
  refusals: Refusals;
  groupMemory: Allowance<string>;
  transactionMemory: Allowance<string>;
  producerMemory: Allowance<number>;
}

export function openLimits(
  options: BrokerOptions,
  { clock, logger }: Ports,
  { catalog }: Opened,
  { storage }: Role,
): Limits {
  const total = Math.min(options.maxConnections, connectionsWithinFileLimit());
  if (total < options.maxConnections) logger.info(`The limit on open files leaves room for ${total} connections`);
  const perAddress = options.maxConnectionsPerAddress ?? Math.ceil((total * 3) / 4);
  const refusals = new Refusals({ clock, logger });
  const memoryBudget = new MemoryBudget(options.requestMemory);
  const doorkeeper = new Doorkeeper({ total, perAddress }, memoryBudget, refusals);
  const allow = <Key>(kind: keyof typeof STATE_SHARES): Allowance<Key> =>
    new Allowance(options.stateMemory * STATE_SHARES[kind], clock, (principal) => {
      const message = `Refused a request: the part of --state-memory for ${kind.replace('_', ' ')} is used up`;
      refusals.note(kind, message, { principal });
    });
  const producerMemory = allow<number>('producers');
  producerMemory.weigh = () => weighProducers(storage.log.partitions);
  const partitions = new PartitionLimit(options.maxPartitions, { catalog, clock, refusals });
  storage.topics.beforeGrowth = (count) => partitions.admit(count);
  return {
    ...{ memoryBudget, doorkeeper, refusals, producerMemory },
    groupMemory: allow('groups'),
    transactionMemory: allow('transactional_ids'),
  };
}
