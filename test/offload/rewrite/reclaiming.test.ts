import test from 'ava';
import { Compression } from '../../../src/protocol/batch.ts';
import { flipBit } from '../../support/data-files.ts';
import { fetchOnce, readValues, recordsIn } from '../../support/records.ts';
import { HOUR_MS, MINUTE_MS, numbered, startMerging } from './merge-support.ts';

const DAY_MS = 24 * HOUR_MS;

async function share(rig, kept, secret) {
  await rig.create('t');
  await rig.create('gone');
  await rig.send('gone', [[secret]]);
  await rig.seal('t', [kept], { evict: true });
}

test('a deleted topic leaves a shared segment within --reclaim-within, also across a restore', async (t) => {
  const rig = await startMerging(t, { options: { reclaimWithin: '4h' } });
  await share(rig, 'k'.repeat(1000), 'secret');
  await rig.drop('gone');
  await rig.restore();
  await rig.elapse();
  await rig.elapse(HOUR_MS);
  t.true(rig.bucketHolds('secret'));
  await rig.elapse(HOUR_MS);
  t.false(rig.bucketHolds('secret'));
  t.deepEqual(await readValues(rig.wire, 't'), ['k'.repeat(1000)]);
});

test('a segment that is mostly dead is emptied within minutes', async (t) => {
  const rig = await startMerging(t);
  await share(rig, 'kept', 'secret'.repeat(1000));
  await rig.drop('gone');
  await rig.elapse();
  await rig.elapse(5 * MINUTE_MS);
  t.false(rig.bucketHolds('secret'));
  t.deepEqual(await readValues(rig.wire, 't'), ['kept']);
});

for (const codec of ['none', 'gzip']) {
  test(`DeleteRecords in the middle of a batch takes its front out of the bucket (${codec})`, async (t) => {
    const rig = await startMerging(t);
    const topicId = await rig.create('t');
    await rig.send('t', [['secret 0']]);
    await rig.send('t', [['secret 1', 'kept 2', 'kept 3']], { compression: Compression[codec] });
    await rig.trim('t', 2);
    await rig.elapse();
    for (let day = 0; day < 3; day++) await rig.elapse(DAY_MS);
    t.false(rig.bucketHolds('secret'));
    t.is(rig.timesRewritten(topicId, 0, 2), 1);
    await rig.restore();
    const served = recordsIn((await fetchOnce(rig.wire, 't', 0, 2)).records);
    t.deepEqual(
      served.map(({ offset, value }) => `${offset}: ${value}`),
      ['2: kept 2', '3: kept 3'],
    );
  });
}

test('survivors are grouped by when they expire, so mixed retention moves each of them at most twice', async (t) => {
  const rig = await startMerging(t);
  const days = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];
  const ids = [await rig.create('forever')];
  await rig.send('forever', [['kept']]);
  for (const day of days) {
    ids.push(await rig.create(`d${day}`, 1, { 'retention.ms': day * DAY_MS }));
    await rig.send(`d${day}`, [[`for ${day} days`]]);
  }
  await rig.broker.offload();
  await rig.elapse(DAY_MS);
  for (const day of days) {
    await rig.elapse(DAY_MS / 2);
    t.deepEqual(
      [day, day + 1].map((each) => rig.bucketHolds(`for ${each} days`)),
      [false, day < 12],
    );
    await rig.elapse(DAY_MS / 2);
  }
  const times = ids.map((id) => rig.timesRewritten(id, 0, 0));
  t.deepEqual([times[0], Math.max(...times)], [1, 2]);
  t.is(rig.objects().length, 1);
});

test('an extent too large for memory is moved in pieces, or stays whole if a late block is damaged', async (t) => {
  const rig = await startMerging(t, { limits: { largeBytes: 4096 } });
  await rig.create('t', 2);
  await rig.create('gone');
  const values = (partition) => numbered(3, (index) => `block ${index} of ${partition}`.padEnd(200_000));
  for (const index of [0, 1, 2])
    await rig.send(
      't',
      [0, 1].map((partition) => [values(partition)[index]]),
    );
  await rig.seal('gone', ['secret'], { evict: true });
  const [{ key }] = await rig.extents('t');
  flipBit(rig.objects()[0], 'block 2 of 0');
  await rig.drop('gone');
  await rig.elapse();
  await rig.elapse(DAY_MS);
  t.deepEqual(
    (await rig.extents('t')).map((each) => each.key === key),
    [true, false],
  );
  t.deepEqual(await readValues(rig.wire, 't', 1), values(1));
  t.is(rig.errors().length, 1);

  flipBit(rig.objects()[0], 'clock 2 of 0');
  await rig.elapse(DAY_MS);
  t.false(rig.bucketHolds('secret'));
  t.deepEqual(await readValues(rig.wire, 't', 0), values(0));
});
