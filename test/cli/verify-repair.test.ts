import { rmSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { folderArchive, stillBroker } from '../repair/support.ts';
import { crashCopy, filesIn, flipBit } from '../support/data-files.ts';
import { createTopic } from '../support/records.ts';
import { varve } from './run.ts';

test('verify exits 0 on a sound archive, and 1 with the offsets of a lost object', async (t) => {
  const { archive, folder } = await folderArchive(t);
  const broker = await stillBroker(t, { archive });
  await createTopic(broker.wire, 'lake');
  await broker.send('lake', ['a', 'b']);
  await broker.offload({ evict: true });
  const sound = await varve(t, 'verify', '--deep', '--json', '--admin', broker.adminUrl);
  t.like({ code: sound.code, ...JSON.parse(sound.stdout) }, { code: 0, type: 'summary', deep: true, segments: 1 });
  rmSync(filesIn(folder, 'segments')[0]);
  const { code, stdout, stderr } = await varve(t, 'verify', '--archive', archive);
  t.regex(stdout, /^segments\/\S+: It is missing.\n {2}Unreadable: lake partition 0, offsets 0-1\nChecked 1 segment/);
  t.regex(stderr, /varve: Found 1 fault/);
  t.is(code, 1);
});

test('repair lists what is lost, and where the damaged files are', async (t) => {
  const broker = await stillBroker(t);
  await createTopic(broker.wire, 'lake');
  await broker.send('lake', ['kept', 'harmed', 'after']);
  const dataDir = await crashCopy(t, broker.dataDir);
  flipBit(join(dataDir, 'journal'), 'harmed');
  const { code, stdout } = await varve(t, 'repair', '--data-dir', dataDir);
  t.regex(stdout, /Lost:\n {2}lake partition 0, offset 1: the journal is damaged there\n[^]*are in \S+damaged-\d{8}T/);
  t.is(code, 0);
});
