import { truncateSync } from 'node:fs';
import test from 'ava';
import { OffsetCommit } from '../../src/protocol/generated/messages.ts';
import { until } from '../support/records.ts';
import { watchedDisk } from '../support/watched-disk.ts';
import { startBusyCluster } from './support.ts';

test('a segment that was uploaded before its seal was written again is given up for deletion', async (t) => {
  let fileCount = 0;
  const disk = watchedDisk(async ({ action, path }, run) => {
    const result = await run();
    // The second file of the seal, which holds the internal topics.
    if (action === 'truncate' && path.endsWith('.segment') && ++fileCount === 2) truncateSync(path, 10);
    return result;
  });
  const cluster = await startBusyCluster(t, 1, {}, { disk });
  const { wire, offload, logs } = await cluster.coordinatorOf('g');
  const request = { groupId: 'g', topics: [{ name: 't', partitions: [{ partitionIndex: 0, committedOffset: 1n }] }] };
  await until(async () => !(await wire.call(OffsetCommit, 8, request)).topics[0].partitions[0].errorCode);
  await offload();
  t.true(logs.some(({ msg }) => msg.startsWith('Sealing failed')));
  t.is(cluster.countOf('uploads where owner != 0'), 0);
});
