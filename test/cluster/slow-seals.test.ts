import { setTimeout as sleep } from 'node:timers/promises';
import test from 'ava';
import { deferred } from '../../src/system/signal.ts';
import { until } from '../support/records.ts';
import { watchedStore } from '../support/watched-store.ts';
import { startBusyCluster } from './support.ts';

const AGE_MS = 20;

test('records that come of age behind a slow seal go into one more, so that no queue holds up a hand-over', async (t) => {
  const released = deferred<void>();
  let uploadCount = 0;
  const openStore = watchedStore(async (method, run) => {
    if (method === 'putFile' && ++uploadCount) await released.promise;
    return run();
  });
  const cluster = await startBusyCluster(t, 1, { segmentAge: `${AGE_MS}ms` }, { openStore });
  await until(() => uploadCount > 0);
  for (let round = 0; round < 4; round++) await cluster.sendAll().then(() => sleep(2 * AGE_MS));
  released.resolve();
  t.is(uploadCount, 1);
  await until(() => cluster.countOf('journal') === 0);
  await cluster.checkAll();
});
