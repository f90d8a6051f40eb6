import test from 'ava';
import { figuresOf, Tally } from '../../../tools/bench/stats.ts';
import { loadTables, type Result } from '../../../tools/bench/tables.ts';

/** A round of one second, made of operations that each take `eachMs`. */
function result(load: string, broker: string, eachMs: number): Result {
  const tally = new Tally();
  for (let ms = 0; ms < 1000; ms += eachMs) {
    tally.time(eachMs);
    if (load !== 'rebalance') tally.count(10, 1000);
  }
  const rounds = [figuresOf(tally, { seconds: 1, brokerCpuSeconds: 1, generatorCpuSeconds: 1 })];
  return { load, broker, label: broker, startSeconds: 1, idleMib: 1, peakMib: 1, rounds };
}

function varveRow(load: string): Record<string, string | undefined> {
  const [table] = loadTables([result(load, 'varve', 0.5), result(load, 'kafka', 2)]);
  const [head, , row] = table!.split('\n').map((line) => line.slice(2, -2).split(' | '));
  return Object.fromEntries(head!.map((name, column) => [name, row![column]]));
}

test('the faster broker has a ratio above one, for a rate and for a time alike', (t) => {
  t.like(varveRow('zstd-bulk'), { 'MB/s': '2', '× stock Kafka': '4.00' });
  t.like(varveRow('transactions'), { 'Transactions/s': '2,000', 'Records/s': '20,000', '× stock Kafka': '4.00' });
  t.like(varveRow('rebalance'), { 'Mean ms': '0.5', 'CPU ms each': '0.5', '× stock Kafka': '4.00' });
});

test('a rebalance has no column about bytes or records', (t) => {
  t.notRegex(JSON.stringify(varveRow('rebalance')), /MB|GB|Records|∞|NaN/);
});
