import test from 'ava';
import { idDrawer } from '../../src/cluster/id-drawer.ts';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { FakeClock } from '../support/fake-clock.ts';

test('seals in quick succession share a draw that no other gateway gets, and stale ids are dropped', async (t) => {
  const catalog = await openSqliteCatalog(':memory:');
  t.teardown(() => catalog.close());
  const clock = new FakeClock();
  const [draw, drawElsewhere] = [idDrawer(catalog, clock), idDrawer(catalog, clock)];
  t.deepEqual([await draw(), await draw(), await drawElsewhere(), await draw()], [1, 2, 34, 3]);
  clock.advance(1000);
  t.deepEqual([await draw(), await drawElsewhere()], [35, 36]);
});
