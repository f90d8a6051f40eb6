// How `produce`'s flags turn a line into a record.
import type { HeaderInput } from '../../protocol/build-batch.ts';
import { refuse } from '../refuse.ts';
import { BadLine } from './input-lines.ts';
import { bytesOf, parseObject, readJsonRecord, timeOf, type Entry } from './json-reader.ts';
import { parseTime } from './positions.ts';

export interface FormatFlags {
  json?: boolean;
  raw?: boolean;
  key?: string;
  keySeparator?: string;
  keyField?: string;
  timeField?: string;
  time?: string;
  header?: string[];
}

type Format = (line: Buffer) => Entry;

const REPLAYED = /^\{"partition":\d+,"offset":\d+,"time":/;

function plainValues(isRaw: boolean): Format {
  let isFirst = !isRaw;
  return (value) => {
    if (isFirst && REPLAYED.test(value.toString('latin1', 0, 80))) {
      throw new BadLine('looks like a record from "varve replay --json". Add --json, or --raw to send it as a value.');
    }
    isFirst = false;
    return { value };
  };
}

function separated(typed: string): Format {
  if (typed === '') refuse('--key-separator cannot be empty.');
  // A tab is hard to type in a shell.
  const separator = Buffer.from(typed === '\\t' ? '\t' : typed);
  const sought = separator.length === 1 ? separator[0]! : separator;
  return (line) => {
    const at = line.indexOf(sought);
    if (at < 0) throw new BadLine(`has no ${JSON.stringify(separator.toString())} after a key. Check --key-separator.`);
    return { key: line.subarray(0, at), value: line.subarray(at + separator.length) };
  };
}

function withFields({ keyField, timeField }: FormatFlags): Format {
  return (value) => {
    const text = value.toString();
    const fields = parseObject(text);
    const need = (name: string, flag: string): string => {
      if (Object.hasOwn(fields, name) && (fields[name] !== null || flag === '--key-field')) return name;
      throw new BadLine(`has no "${name}". Check ${flag}.`);
    };
    return {
      key: keyField === undefined ? undefined : bytesOf(fields, need(keyField, '--key-field'), text),
      value,
      timeMs: timeField === undefined ? undefined : timeOf(fields, need(timeField, '--time-field')),
    };
  };
}

function parseHeader(text: string): HeaderInput {
  const at = text.indexOf('=');
  // Its value may be a secret, so it is not repeated.
  if (at < 1) refuse('--header must be NAME=VALUE, such as source=import.');
  return { key: Buffer.from(text.slice(0, at)), value: Buffer.from(text.slice(at + 1)) };
}

function baseFormat(flags: FormatFlags): Format {
  if (flags.json) return (line) => readJsonRecord(line.toString());
  if (flags.keySeparator !== undefined) return separated(flags.keySeparator);
  return (flags.keyField ?? flags.timeField) === undefined ? plainValues(flags.raw ?? false) : withFields(flags);
}

/** `--key` and `--time` stand in where a line gives none, and `--header` adds to a line's own. */
export function lineFormat(flags: FormatFlags): Format {
  const format = baseFormat(flags);
  const key = flags.key === undefined ? undefined : Buffer.from(flags.key);
  const timeMs = flags.time === undefined ? undefined : parseTime(flags.time, '--time');
  const headers = flags.header?.map(parseHeader);
  if (!key && timeMs === undefined && !headers) return format;
  return (line) => {
    const entry = format(line);
    return {
      key: entry.key === undefined ? key : entry.key,
      value: entry.value,
      headers: entry.headers && headers ? [...entry.headers, ...headers] : (entry.headers ?? headers),
      timeMs: entry.timeMs ?? timeMs,
      partition: entry.partition,
    };
  };
}
