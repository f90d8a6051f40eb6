import type { TransactionMachine } from './machine.ts';

const PARTITION_BYTES = 50;

/** About what a transactional id costs in memory between its transactions. */
export function idBytes(id: string): number {
  return 400 + 2 * id.length;
}

export function* weighTransactions(machines: Iterable<TransactionMachine>): Generator<[string, number]> {
  for (const { transactions } of machines) {
    for (const [id, { partitions }] of transactions) {
      yield [id, idBytes(id)];
      for (const [topic, { size }] of partitions) yield [id, idBytes(topic) + size * PARTITION_BYTES];
    }
  }
}
