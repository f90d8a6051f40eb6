// Rewrites the table of options in docs/configuration.md from their declarations.
import { readFile, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { format, resolveConfig } from 'prettier';
import { declared, flagOf, variableOf } from '../../src/options/declarations.ts';

export const CONFIGURATION_PAGE = fileURLToPath(new URL('../../docs/configuration.md', import.meta.url));

export async function withOptionsTable(page: string): Promise<string> {
  const rows = declared.map(([key, { argument, default: preset, help }]) => [
    `\`${flagOf(key)}${argument ? ` ${argument}` : ''}\``,
    `\`${variableOf(key)}\``,
    `\`${key}\``,
    preset === undefined ? '' : `\`${preset}\``,
    help.replace(/--[a-z-]+|NAME=\S+\w|\w+:\/\/[\w/]+/g, '`$&`'),
  ]);
  const heading = ['Flag', 'Variable', 'Key', 'Default', 'Meaning'];
  const table = [heading, heading.map(() => '-'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
  const [before, , after] = page.split(/<!-- \/?options -->/);
  const prettier = { ...(await resolveConfig(CONFIGURATION_PAGE)), filepath: CONFIGURATION_PAGE };
  return format(`${before}<!-- options -->\n\n${table}\n\n<!-- /options -->${after}`, prettier);
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  await writeFile(CONFIGURATION_PAGE, await withOptionsTable(await readFile(CONFIGURATION_PAGE, 'utf8')));
}
