import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { temporaryFolder } from '../../support/broker.ts';
import { varveHere } from '../run.ts';

export function linesOf(text: string) {
  return text.split('\n').slice(0, -1);
}

/** Commands in this process, against one broker. `line` is split at spaces. */
export function commandsAt(t: ExecutionContext, broker: string) {
  const run = (line: string) => varveHere([...line.split(' '), '--broker', broker]);

  async function ok(line: string) {
    const { code, stdout, stderr } = await run(line);
    t.is(code, 0, stderr);
    return { stdout, stderr };
  }

  async function fileOf(lines: (string | object)[]) {
    const path = join(await temporaryFolder(t), 'input');
    await writeFile(path, lines.map((line) => `${typeof line === 'string' ? line : JSON.stringify(line)}\n`).join(''));
    return path;
  }

  return {
    ok,
    fileOf,
    values: async (line: string) => linesOf((await ok(`replay ${line}`)).stdout),
    records: async (line: string) =>
      linesOf((await ok(`replay ${line} --json`)).stdout).map((each) => JSON.parse(each)),
    async no(line: string, message: RegExp) {
      const { code, stderr } = await run(line);
      t.regex(stderr, message);
      t.is(code, 1);
    },
  };
}
