import test from 'ava';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { Partitions } from '../../src/storage/partitions.ts';
import { MemoryTopics } from '../coordinator/support/memory-topics.ts';
import { FakeClock } from '../support/fake-clock.ts';

test('a sweep of many partitions goes in steps, and spares those that are used between two', async (t) => {
  const catalog = await openSqliteCatalog(':memory:');
  t.teardown(() => catalog.close());
  const partitions = new Partitions(catalog, new FakeClock(), () => 0);
  const topic = new MemoryTopics().create('wide', 5000);
  const held = () => Array.from(partitions.all(), ({ id }) => id.partition);
  await partitions.load(topic, [...Array(5000).keys()]);
  Array.from(partitions.sweep());
  t.is(held().length, 5000);

  const steps = partitions.sweep();
  steps.next();
  t.is(held().length, 3000);
  await partitions.load(topic, [0, 4999]);
  Array.from(steps);
  t.deepEqual(held(), [4999, 0]);
});
