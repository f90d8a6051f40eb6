import test from 'ava';
import { TopicTable } from '../../../src/coordinator/consumer/topic-table.ts';

const shape = (number: number, life = 0) => ({
  id: `id-${life}-${number}`,
  name: `${number}`.padEnd(1 + (number % 249), 'x'),
  partitionCount: 1 + number,
});

test('a table finds each of many topics by name and by id, through deletions and replacements', (t) => {
  const table = new TopicTable();
  const numbers = Array.from({ length: 30_000 }, (_, number) => number);
  for (const number of numbers) table.set(shape(number));
  for (const number of numbers) if (number % 3 === 0) table.delete(shape(number).name);
  for (const number of numbers) if (number % 2 === 0) table.set(shape(number, 1));
  const kept = numbers.filter((n) => n % 2 === 0 || n % 3 > 0).map((n) => shape(n, n % 2 === 0 ? 1 : 0));
  const isFound = (each) =>
    [table.get('id', each.id), table.get('name', each.name)].every(
      (found) => JSON.stringify(found) === JSON.stringify(each),
    );
  t.true(kept.every(isFound));
  t.is(
    [...table.names()].sort().join(),
    kept
      .map(({ name }) => name)
      .sort()
      .join(),
  );
  t.deepEqual(
    [table.get('name', shape(3).name), table.get('id', shape(3).id), table.get('id', shape(2).id)],
    [undefined, undefined, undefined],
  );
});
