import test from 'ava';
import { ESLint } from 'eslint';

// The project's own config, less the rules that need types, since these files do not exist.
const eslint = new ESLint({
  overrideConfig: { languageOptions: { parserOptions: { projectService: false } } },
  ruleFilter: ({ ruleId }) => !ruleId.startsWith('@typescript-eslint/'),
});

async function faultsOf(filePath: string, code: string): Promise<string[]> {
  const [{ messages }] = await eslint.lintText(code, { filePath });
  return messages.map(({ messageId, message }) => messageId ?? message);
}

const AGAINST_THE_ORDER = [
  ['an import', 'src/storage/a.ts', "import '../offload/b.ts';"],
  ['a type import', 'src/storage/a.ts', "import type { B } from '../offload/b.ts';"],
  ['a dynamic import', 'src/storage/a.ts', "await import('../offload/b.ts');"],
  ['a dynamic import of a computed name', 'src/storage/a.ts', 'await import(`../offload/${process.title}.ts`);'],
  ['an import within a type', 'src/storage/a.ts', "export type A = import('../offload/b.ts').B;"],
  ['a re-export', 'src/storage/a.ts', "export { b } from '../offload/b.ts';"],
  ['a re-export of everything', 'src/storage/a.ts', "export * from '../offload/b.ts';"],
  ['an import between nested folders', 'src/storage/read/a.ts', "import '../../offload/stores/s3/b.ts';"],
  ['an import of a file at the top', 'src/gateway/a.ts', "import '../broker.ts';"],
  ['an import by a file at the top', 'src/options.ts', "import './cli/b.ts';"],
  ['an import by a page of the console', 'src/admin/console/a.tsx', "import '../../cli/b.ts';"],
];

for (const [what, path, code] of AGAINST_THE_ORDER) {
  test(`${what} against the order is refused`, async (t) => t.deepEqual(await faultsOf(path, code), ['later']));
}

test('a folder that has no place in the order can neither exist nor be imported', async (t) => {
  t.deepEqual(await faultsOf('src/fresh/a.ts', 'export {};'), ['unlisted']);
  t.deepEqual(await faultsOf('src/cli/a.ts', "import '../fresh/b.ts';"), ['unlisted']);
  t.deepEqual(await faultsOf('src/cli/a.ts', "import '../../test/b.ts';"), ['unlisted']);
});

test('packages, earlier folders and an own folder that is named like a later one may be imported', async (t) => {
  const code = "import 'node:fs'; import '../../storage/b.ts'; import '../cli/b.ts';";
  t.deepEqual(await faultsOf('src/gateway/handlers/a.ts', code), []);
});
