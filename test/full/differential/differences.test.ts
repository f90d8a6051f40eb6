import { readFile } from 'node:fs/promises';
import test from 'ava';
import { aclDifferences } from './acls/differences.ts';
import { differences } from './differences.ts';
import { served } from './sequence.ts';
import { steps } from './steps/index.ts';

test('each difference that the test allows has its row on the compatibility page', async (t) => {
  const page = await readFile(new URL('../../../docs/compatibility.md', import.meta.url), 'utf8');
  const section = page.split(/^## /m).find((part) => part.startsWith('Differences'))!;
  const rows = Array.from(section.matchAll(/^\| (.*?) +\|/gm), ([, subject]) => subject);
  t.deepEqual(
    [...differences, ...aclDifferences].map(({ row }) => row).filter((row) => !rows.includes(row)),
    [],
  );
});

test('each served API has a step', (t) => {
  t.deepEqual(
    Array.from(served.keys(), ({ name }) => name).filter((name) => !steps[name]),
    [],
  );
});
