import { readFile } from 'node:fs/promises';
import test from 'ava';
import { PAGE, withCurrentApis } from '../../../tools/docs/compatibility.ts';

test('the compatibility page lists the APIs and versions that are served', async (t) => {
  const page = await readFile(PAGE, 'utf8');
  t.is(page, await withCurrentApis(page), 'Run: npx tsx tools/docs/compatibility.ts');
});
