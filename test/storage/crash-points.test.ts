// Runs one broker through starts, journal writes, seals, uploads and evictions, and starts another on what a power cut
// would have left after each step.
import { mkdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import test from 'ava';
import { startTestBroker, temporaryFolder } from '../support/broker.ts';
import { crashCopy, filesIn } from '../support/data-files.ts';
import { archivedChanges, archivedKeys } from '../support/manifests.ts';
import { recorder } from '../support/power-cuts.ts';
import { batchOf, createTopic, produce, readValues } from '../support/records.ts';

const value = (index) => `record ${index} `.repeat(700);
const batch = (index) => batchOf([value(index)], { producerId: 1, producerEpoch: 0, baseSequence: index });

async function record(t) {
  const root = await temporaryFolder(t);
  const progress = { dataDir: join(root, 'live'), acknowledged: 0 };
  mkdirSync(progress.dataDir);
  const { crashes, ports } = recorder(root, progress);
  const options = { segmentSize: 20_000, localSize: 30_000 };
  const first = await startTestBroker(t, { ...options, dataDir: progress.dataDir }, ports);
  const wire = await first.connect();
  await createTopic(wire, 't');
  for (let index = 0; index < 11; index++) {
    t.is((await produce(wire, 't', 0, batch(index))).baseOffset, progress.acknowledged++);
    if (index === 9) await first.offload({ evict: true });
  }
  const crashed = await crashCopy(t, progress.dataDir);
  await first.stop();
  // A crash during recovery counts too.
  progress.dataDir = crashed;
  await (await startTestBroker(t, { ...options, dataDir: crashed }, ports)).stop();
  return crashes;
}

test('a power cut after any step loses, moves and doubles no acknowledged record', async (t) => {
  const crashes = await record(t);
  const steps = ['write journal', 'torn journal', 'write segment', 'sync segment', 'syncFolder segments', 'commitSeal'];
  steps.push(
    'beginUpload',
    'putFile',
    'finishSegmentUpload',
    'put',
    'finishManifest',
    'finishEviction',
    'remove segment',
  );
  t.deepEqual(
    steps.filter((name) => !crashes.some((crash) => crash.name === name)),
    [],
  );

  for (const { name, folder, acknowledged } of crashes) {
    const where = `after ${name} (${basename(folder)})`;
    const broker = await startTestBroker(t, { dataDir: folder });
    const wire = await broker.connect();
    if (acknowledged === 0) await createTopic(wire, 't').catch((error) => t.regex(error.message, /ALREADY_EXISTS/));
    const expected = Array.from({ length: acknowledged + 2 }, (_, index) => value(index));
    t.deepEqual((await readValues(wire, 't')).slice(0, acknowledged), expected.slice(0, acknowledged), where);
    // The producer sends again what it has no answer for, and goes on.
    for (const index of [acknowledged, acknowledged + 1]) {
      t.is((await produce(wire, 't', 0, batch(index))).baseOffset, index, where);
    }
    await broker.offload({ evict: true });
    t.deepEqual(await readValues(wire, 't'), expected, where);
    await broker.stop();
    t.deepEqual(filesIn(folder, 'segments'), [], where);
    const stored = filesIn(folder, 'archive/segments').map((path) => `segments/${basename(path)}`);
    const retired = archivedChanges(join(folder, 'archive')).flatMap(({ keys = [] }) => keys);
    t.deepEqual(
      stored.filter((key) => !retired.includes(key)),
      archivedKeys(join(folder, 'archive')),
      where,
    );
  }
});
