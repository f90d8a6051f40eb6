// Reads the YAML file of options. JSON is YAML too.
import { closeSync, openSync, readSync } from 'node:fs';
import { createRequire } from 'node:module';
import type * as Yaml from 'yaml';
import { messageOf, VarveError } from '../system/errors.ts';
import type { Source } from './sources.ts';

const MAX_BYTES = 64 * 1024;
const SHAPE = 'Write one option a line, with a space after the colon, as in "port: 9092". Comments start with #.';
const QUOTE = 'Put a value in quotes if it holds ": " or starts with a sign such as @, *, & or !.';

/** In place of the parser's messages, which quote the text around a fault. That may be a password. */
const FAULTS: Partial<Record<Yaml.ErrorCode, string>> = {
  DUPLICATE_KEY: 'This key is given twice. Remove one.',
  TAB_AS_INDENT: 'YAML indents with spaces, not tabs.',
  MULTIPLE_DOCS: 'A second document starts here. Remove the "---".',
  BAD_INDENT: 'The indentation does not fit the lines above, or a bracket is not closed.',
  MISSING_CHAR: `A quote, a bracket, a comma or a colon is missing. ${SHAPE}`,
  BAD_DQ_ESCAPE: 'A backslash in double quotes starts an escape. Use single quotes.',
  MULTILINE_IMPLICIT_KEY: SHAPE,
  BLOCK_AS_IMPLICIT_KEY: `This line or the next has a second ": ", or the next is indented. ${QUOTE}`,
};

/** It may be a pipe, or a wrong file of any size. */
function readText(path: string): string {
  const bytes = Buffer.alloc(MAX_BYTES + 1);
  const file = openSync(path, 'r');
  let size = 0;
  try {
    for (let count = 1; count > 0; size += count) count = readSync(file, bytes, size, bytes.length - size, null);
  } finally {
    closeSync(file);
  }
  if (size > MAX_BYTES) throw new Error(`it is larger than ${MAX_BYTES / 1024} KiB`);
  // The decoder drops a byte order mark, and refuses other encodings rather than garbling a path.
  return new TextDecoder('utf-8', { fatal: true }).decode(bytes.subarray(0, size));
}

export function fileSource(path: string): Source {
  let text: string;
  try {
    text = readText(path);
  } catch (cause) {
    throw new VarveError('usage', `Cannot read the config file ${path} as UTF-8 text: ${messageOf(cause)}.`);
  }
  // Only a start with a file pays for loading the parser.
  const yaml = createRequire(import.meta.url)('yaml') as typeof Yaml;
  const lineCounter = new yaml.LineCounter();
  const lineAt = (position = 0): number => lineCounter.linePos(position).line;
  const fault = (position: number | undefined, what: string): VarveError =>
    new VarveError('usage', `${path}, line ${lineAt(position)}: ${what}`);
  // Every value stays text, as in a flag, so that YAML makes no `false` of `no` and no 1.1 of `1.10`.
  const settings = { schema: 'failsafe', customTags: ['null' as const], stringKeys: true, prettyErrors: false };
  // A file that is copied from a web page has spaces that do not break.
  const plain = text.replace(/\r(?!\n)/g, '\n').replace(/(?<=^\s{0,16}-?|:)\u00a0/gm, ' ');
  const document = yaml.parseDocument(plain, { ...settings, lineCounter });
  const [first] = [...document.errors, ...document.warnings];
  if (first) throw fault(first.pos[0], FAULTS[first.code] ?? `This is not YAML. ${SHAPE} ${QUOTE}`);

  const { contents } = document;
  if (contents === null || (yaml.isScalar(contents) && !contents.value)) return { values: {}, nameOf: String };
  if (!yaml.isMap(contents)) throw fault(contents.range[0], SHAPE);
  const anchors = new Map<string, Yaml.Node>();
  yaml.visit(document, {
    Value: (_key, node) => void (node.anchor && anchors.set(node.anchor, node)),
    // Aliases of lists of aliases can make a small file stand for gigabytes.
    Alias(_key, { source, range }) {
      const target = anchors.get(source);
      if (yaml.isScalar(target)) return new yaml.Scalar(target.value);
      throw fault(range?.[0], `An alias may only repeat a single value from above. ${QUOTE}`);
    },
  });
  const lines = new Map<string, number>();
  for (const { key } of contents.items) {
    // Anything else may be a stray value, which must not be shown.
    if (!yaml.isScalar(key) || !/^[\w. -]{1,64}$/.test(String(key.value))) throw fault(key?.range[0], SHAPE);
    lines.set(String(key.value), lineAt(key.range[0]));
  }
  return { values: document.toJS() as Source['values'], nameOf: (key) => `"${key}" (${path}, line ${lines.get(key)})` };
}
