import { cpSync, rmSync } from 'node:fs';
import test from 'ava';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { copyDataDir } from '../../support/data-files.ts';
import { openSite } from '../restore/support.ts';
import { restoredValues, setUp } from './support.ts';

const whole = (path) => !path.endsWith('~unfinished');

test('after each write of a move, one archive restores all, neither restores a part, and a restart ends it', async (t) => {
  const { old, goal, dataDir, stores, start, move } = await setUp(t);
  const moments = [];
  let turn = Promise.resolve();
  // One write at a time, so that each copy shows one moment.
  stores.around = (side, method, run, args) => {
    if (!method.startsWith('put')) return run(...args);
    return (turn = turn.then(async () => {
      const moment = {
        key: args[0],
        old: await openSite(t),
        goal: await openSite(t),
        dataDir: await temporaryFolder(t),
      };
      await run(...args);
      cpSync(old.folder, moment.old.folder, { recursive: true });
      cpSync(goal.folder, moment.goal.folder, { recursive: true, filter: whole });
      copyDataDir(dataDir, moment.dataDir);
      moments.push(moment);
    }));
  };
  const broker = await move();
  await broker.offload().then(() => broker.stop());
  stores.around = (side, method, run, args) => run(...args);

  const outcomes = new Set();
  for (const moment of moments.filter((_, index) => index % 2 === 1 || index > moments.length - 5)) {
    for (const [site, copy] of [
      [old, moment.old],
      [goal, moment.goal],
    ]) {
      rmSync(site.folder, { recursive: true });
      cpSync(copy.folder, site.folder, { recursive: true });
    }
    const values = (site) =>
      restoredValues(site).then(String, ({ message }) => /has moved|not finished/.exec(message)?.[0] ?? message);
    outcomes.add(`${await values(moment.old)} | ${await values(moment.goal)}`);
    const resumed = await start({ dataDir: moment.dataDir, takeOver: true });
    await resumed.store('d').then(() => resumed.stop());
    t.deepEqual(await restoredValues(goal), [...'abcd'], moment.key);
    await t.throwsAsync(old.restore({ dryRun: true }), { message: /has moved/ });
  }
  t.deepEqual([...outcomes], ['a,b,c | not finished', 'a,b,c | a,b,c', 'has moved | a,b,c']);
});

test('a switch that was committed although it failed sends nothing more to the old archive', async (t) => {
  const { old, goal, move } = await setUp(t);
  async function openCatalog(path) {
    const catalog = await openSqliteCatalog(path);
    const fail = () => Promise.reject(new VarveError('unavailable', 'In doubt.'));
    return { ...catalog, switchArchive: () => catalog.switchArchive().then(fail) };
  }
  const broker = await move({}, { openCatalog });
  await broker.rewritten();
  await broker.store('d').then(() => broker.stop());
  t.is(old.keys('segments').length, 3);
  t.deepEqual(await restoredValues(goal), [...'abcd']);
});
