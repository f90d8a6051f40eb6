import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { temporaryFolder } from '../../support/broker.ts';
import { filesIn } from '../../support/data-files.ts';
import { recorder } from '../../support/power-cuts.ts';
import { startRig } from './support.ts';

test('a power cut after any step of a rewrite loses no newest record, and leaves no stray file', async (t) => {
  const root = await temporaryFolder(t);
  const dataDir = join(root, 'live');
  mkdirSync(dataDir);
  const { crashes, ports } = recorder(root, { dataDir });
  const configs = { 'cleanup.policy': 'compact', 'min.cleanable.dirty.ratio': 0 };
  const rig = await startRig(t, configs, { dataDir, ports });
  await rig.send(['a=1', 'b=1']);
  await rig.broker.offload({ evict: true });
  await rig.send(['a=2', 'c=1']);
  await rig.broker.offload({ evict: true });
  const start = crashes.length;
  await rig.settle();
  await rig.broker.offload({ evict: true });
  await rig.broker.stop();
  t.true(crashes.some(({ name }) => name === 'commitRewrite'));

  const newest = ['1:b=1', '2:a=2', '3:c=1'];
  for (const { name, folder } of crashes.slice(start)) {
    const again = await startRig(t, undefined, { dataDir: folder });
    t.deepEqual((await again.read()).slice(-3), newest, name);
    await again.settle();
    await again.broker.offload({ evict: true });
    t.deepEqual(await again.read(), newest, name);
    await again.broker.stop();
    t.deepEqual(filesIn(folder, 'segments'), [], name);
  }
});

test('a power cut after any step of a merge loses and doubles no record', async (t) => {
  const root = await temporaryFolder(t);
  const dataDir = join(root, 'live');
  mkdirSync(dataDir);
  const { crashes, ports } = recorder(root, { dataDir });
  const [mergeLimits, options] = [{ maxRuns: 2 }, { deleteDelay: 0 }];
  const rig = await startRig(t, {}, { dataDir, options, ports: { ...ports, mergeLimits } });
  for (const record of ['a=1', 'a=2']) await rig.send([record]).then(() => rig.broker.offload());
  const start = crashes.length;
  await rig.settle();
  const cuts = crashes.slice(start);
  await rig.broker.stop();
  t.is(rig.counts.rewrites, 1);

  for (const { name, folder } of cuts) {
    const again = await startRig(t, undefined, { dataDir: folder, options, ports: { mergeLimits } });
    await again.settle();
    await again.broker.offload({ evict: true });
    t.deepEqual(await again.read(), ['0:a=1', '1:a=2'], name);
    await again.broker.stop();
  }
});
