// Rewrites the API table in docs/compatibility.md from the handlers' declarations: npx tsx tools/docs/compatibility.ts
import { readFile, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { format } from 'prettier';
import { handlers } from '../../src/gateway/handlers/index.ts';

export const PAGE = fileURLToPath(new URL('../../docs/compatibility.md', import.meta.url));

/** The page, with the table between its markers brought up to date. */
export async function withCurrentApis(page: string): Promise<string> {
  const rows = handlers.map(({ api, versions }) => `| ${api.key} | ${api.name} | ${versions.join('–')} |`);
  const table = await format(['| Key | API | Versions |', '| --: | --- | --- |', ...rows].join('\n'), {
    parser: 'markdown',
  });
  const markers = /(<!-- apis: .*-->\n)[^]*(<!-- end of apis -->)/;
  if (!markers.test(page)) throw new Error(`${PAGE} has lost the comments that mark its API table`);
  return page.replace(markers, `$1\n${table}\n$2`);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await writeFile(PAGE, await withCurrentApis(await readFile(PAGE, 'utf8')));
}
