import test from 'ava';
import type { Command } from 'commander';
import { formatJsonLines, formatTable, Table } from '../../src/cli/output.ts';
import { createProgram } from '../../src/cli/program.ts';
import { Progress } from '../../src/cli/progress.ts';

function* commandsIn(command: Command, path = 'varve'): Generator<[string, Command]> {
  yield [path, command];
  for (const each of command.commands) yield* commandsIn(each, `${path} ${each.name()}`);
}

function examplesOf(command: Command): string[] {
  let help = '';
  command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
  return help.split('\nExamples:\n')[1]?.trim().split(/\n */) ?? [];
}

/** The arguments that a shell would pass to `varve`. */
function argumentsIn(example: string): string[] {
  const words = example.match(/"[^"]*"|'[^']*'|\S+/g);
  const own = words.slice(words.indexOf('varve') + 1);
  const end = own.findIndex((word) => /^([|<#]|\d?>|&&)/.test(word));
  return own.slice(0, end < 0 ? undefined : end).map((word) => word.replace(/^["']|["']$/g, ''));
}

test('every command has an example of itself, and every example is a command that parses', async (t) => {
  for (const [path, command] of commandsIn(createProgram())) {
    const examples = examplesOf(command);
    t.true(
      examples.some((example) => `${example} `.includes(`${path} `)),
      `${path} has no example`,
    );
    for (const example of examples.filter((each) => /\bvarve /.test(each))) {
      const program = createProgram();
      for (const [, each] of commandsIn(program)) if (each.commands.length === 0) each.action(() => {});
      await t.notThrowsAsync(program.parseAsync(argumentsIn(example), { from: 'user' }), example);
    }
  }
});

test('every command that reports takes --json', (t) => {
  const without = [...commandsIn(createProgram())]
    .filter(([, { commands, options }]) => commands.length === 0 && !options.some(({ long }) => long === '--json'))
    .map(([path]) => path);
  t.deepEqual(
    without.filter((path) => !/^varve (serve|demo|replay|produce)$/.test(path)),
    [],
  );
});

test('a table lines up numbers and wide letters, and lets no control character through', (t) => {
  const rows = [
    ['NAME', 'COUNT', 'NOTE'],
    ['湖', 1_234_567, null],
    ['a\x1b[2J\n\x9b\u202e', 7, 'x'],
  ];
  t.deepEqual(formatTable(rows).split('\n'), [
    'NAME                              COUNT  NOTE',
    '湖                            1,234,567  -',
    'a\\u001b[2J\\u000a\\u009b\\u202e          7  x',
    '',
  ]);
  const table = new Table(['A', 'B']);
  t.deepEqual([table.format([['abc', 'd']]), table.format([['e', 'f']])], ['A    B\nabc  d\n', 'e    f\n']);
  const item = { name: '\x7f\x9b\x1b\u2028' };
  t.regex(formatJsonLines([item]), /^[ -~]+\n$/);
  t.deepEqual(JSON.parse(formatJsonLines([item])), item);
});

test('progress is a bar that fits a terminal, and elsewhere a rare plain line', (t) => {
  const written = (screen: object, ...timesMs: number[]) => {
    let [nowMs, text] = [0, ''];
    const progress = new Progress({ ...screen, write: (more) => (text += more) }, () => nowMs);
    for (nowMs of timesMs) progress.show(`at ${nowMs} ms`, 0.5);
    progress.clear();
    return text;
  };
  t.is(written({ isTTY: true, columns: 35 }, 50, 100, 150), '\r[##########----------]  50% at 100\x1b[K\r\x1b[K');
  t.is(written({ isTTY: true }, 50), '');
  t.is(written({}, 100, 5000, 6000), 'at 5000 ms\n');
});

test('a very long cell does not pad the other rows', (t) => {
  const long = 'g'.repeat(30_000);
  t.is(
    formatTable([
      ['GROUP', 'STATE'],
      [long, 'Empty'],
      ['a', 'Stable'],
    ]),
    `GROUP  STATE\n${long}  Empty\na      Stable\n`,
  );
});
