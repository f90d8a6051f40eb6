import { join } from 'node:path';
import test from 'ava';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { temporaryFolder } from '../support/broker.ts';
import { catalogContract } from './contract.ts';
import { fill, publish, topic } from './samples.ts';

catalogContract(test, () => openSqliteCatalog(':memory:'));

test('a checkpoint that a restart cuts short is never published, holds nothing back, and is due again', async (t) => {
  const path = join(await temporaryFolder(t), 'catalog.db');
  const first = await openSqliteCatalog(path);
  await fill(first).then(() => publish(first));
  for (let step = 0; step < 3; step++) await first.logCheckpointIfDue(1, 0, 2);
  await first.createTopic(topic('b'));
  await first.close();

  const second = await openSqliteCatalog(path);
  t.teardown(() => second.close());
  const published = async () => (await publish(second)).flatMap(({ changes }) => changes.map(({ type }) => type));
  t.deepEqual(await published(), ['retire', 'topic']);
  t.true(await second.logCheckpointIfDue(2, 0));
  t.is((await published()).at(-1), 'checkpoint-end');
});
