import { readFileSync } from 'node:fs';
import test from 'ava';
import { DeleteTopics } from '../../../src/protocol/generated/messages.ts';
import { filesIn } from '../../support/data-files.ts';
import { createTopic } from '../../support/records.ts';
import { restoredValues, setUp } from './support.ts';

test('records that were deleted between two attempts at a move leave the new archive too', async (t) => {
  const { old, goal, start, move, block } = await setUp(t);
  const holdsSecret = ({ folder }) => filesIn(folder, 'segments').some((path) => readFileSync(path).includes('secret'));
  const first = await start();
  await createTopic(first.wire, 'gone');
  await first.send('secret', 'gone');
  await first.stop();
  const unblock = block('manifests/');
  const attempt = await move();
  await t.throwsAsync(attempt.offload());
  await attempt.stop();
  unblock();

  const calledOff = await start({ archive: old.archive, moveArchive: true }, { openStore: undefined });
  await calledOff.wire.call(DeleteTopics, 4, { topicNames: ['gone'], timeoutMs: 1000 });
  for (let round = 0; round < 4; round++) await calledOff.elapse(600_000);
  await calledOff.stop();
  t.deepEqual([old, goal].map(holdsSecret), [false, true]);

  const last = await move();
  await last.offload();
  for (let round = 0; round < 4; round++) await last.elapse(600_000);
  await last.stop();
  t.false(holdsSecret(goal));
  t.deepEqual(await restoredValues(goal), [...'abc']);
});
