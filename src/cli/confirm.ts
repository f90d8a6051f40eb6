import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { printable } from './output.ts';
import { refuse } from './refuse.ts';

const MAX_NAMED = 10;

type Terminal<Stream> = Stream & { isTTY?: boolean };

/** The first few of many names, for a question. */
export function someOf(names: string[]): string {
  const rest = names.length - MAX_NAMED;
  return printable(names.slice(0, MAX_NAMED).join(', ')) + (rest > 0 ? ` and ${rest} more` : '');
}

/** Throws unless `--yes` is given, or a person at the terminal agrees. `deed` is such as "delete the topic a". */
export async function confirm(
  { yes }: { yes?: boolean },
  deed: string,
  input: Terminal<Readable> = process.stdin,
  output: Terminal<Writable> = process.stderr,
): Promise<void> {
  if (yes) return;
  if (!input.isTTY || !output.isTTY) {
    refuse(`This would ${deed}, and there is no terminal to ask on. Add --yes.`);
  }
  output.write(`This will ${deed}. Go on? [y/N] `);
  const terminal = createInterface({ input, terminal: false });
  const answer = await terminal[Symbol.asyncIterator]().next();
  terminal.close();
  if (answer.done || !/^y(es)?$/i.test(answer.value.trim())) refuse('Nothing was deleted.');
}
