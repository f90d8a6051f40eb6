// The kinds of value that options take. Each accepts its own type and text, since flags and variables are text.
// Zod's version 3 interface loads in a third of the time of its version 4 interface, and in 10 MiB less.
import { z } from 'zod/v3';
import { parseAddress, type Address } from '../system/address.ts';

type JsonType = 'string' | 'integer' | 'boolean';

export type Value<Output, Input> = z.ZodType<Output, z.ZodTypeDef, Input>;

/** How each kind of value is written in JSON, for the API's description. */
export const spellings = new WeakMap<z.ZodTypeDef, { type: JsonType[]; description: string }>();

/** `parse` returns undefined for a value that it refuses. */
export function value<Output, Input>(
  expected: string,
  parse: (input: unknown) => Output | undefined,
  alsoAs?: JsonType,
): Value<Output, Input> {
  const given = z.custom<Input>();
  spellings.set(given._def, { type: alsoAs ? [alsoAs, 'string'] : ['string'], description: `Must be ${expected}.` });
  return given.transform((input, context) => {
    const output = parse(typeof input === 'string' ? input.trim() : input);
    if (output !== undefined) return output;
    context.addIssue({ code: 'custom', message: `must be ${expected}` });
    return z.NEVER;
  });
}

const BYTES = { '': 1, b: 1, kb: 1e3, mb: 1e6, gb: 1e9, tb: 1e12, kib: 1024, mib: 2 ** 20, gib: 2 ** 30, tib: 2 ** 40 };
const MILLISECONDS = { '': 1, ms: 1, s: 1e3, m: 60e3, min: 60e3, h: 3600e3, d: 86_400e3 };

/** A whole number of the smallest unit. */
function amount(input: unknown, units: Record<string, number>): number | undefined {
  if (typeof input === 'number') return Number.isSafeInteger(input) ? input : undefined;
  const [, digits, unit = ''] = (typeof input === 'string' && /^(\d+(?:\.\d+)?) ?([a-z]*)$/i.exec(input)) || [];
  const scale = units[unit.toLowerCase()] ?? NaN;
  const total = Number(digits) * scale;
  return amount(scale > 1 ? Math.round(total) : total, units);
}

function quantity(
  expected: string,
  units: Record<string, number>,
  min: string,
  max?: string,
): Value<number, number | string> {
  const low = amount(min, units)!;
  const high = amount(max, units) ?? Infinity;
  const range = max ? ` from ${min} to ${max}` : low > 0 ? ` of ${min} or more` : '';
  const parse = (input: unknown): number | undefined => {
    const total = amount(input, units) ?? NaN;
    return total >= low && total <= high ? total : undefined;
  };
  return value(expected.replace(/,|$/, `${range}$&`), parse, 'integer');
}

export function size(min = '0', max?: string): Value<number, number | string> {
  return quantity('a size, such as 64MiB (units: B, KiB, MiB, GiB, TiB, kB, MB, GB, TB)', BYTES, min, max);
}

export function duration(min = '0', max?: string): Value<number, number | string> {
  return quantity('a duration, such as 60s (units: ms, s, m, h, d)', MILLISECONDS, min, max);
}

export function integer(min: number, max?: number): Value<number, number | string> {
  return quantity('a whole number', { '': 1 }, String(min), max?.toString());
}

function parseBoolean(input: unknown): boolean | undefined {
  if (typeof input === 'object') return undefined;
  if (/^(true|yes|on|1)$/i.test(input as string)) return true;
  return /^(false|no|off|0)$/i.test(input as string) ? false : undefined;
}

export const boolean = value<boolean, boolean | string>('true or false', parseBoolean, 'boolean');

export function text(expected: string, isValid: (input: string) => boolean): Value<string, string> {
  return value(expected, (input) => (typeof input === 'string' && isValid(input) ? input : undefined));
}

/** No shell expands `~` or `$HOME` in a config file or a unit, and a folder of that name would get the data. */
export function path(kind: 'file' | 'folder'): Value<string, string> {
  return text(`the path of a ${kind}, written out without ~ or $NAME`, (input) =>
    /^(?!~(\/|$)|\$[{A-Z])[^\0]+$/.test(input),
  );
}

export function url(expected: string, schemes: string[]): Value<string, string> {
  return text(expected, (input) => schemes.some((scheme) => input.startsWith(`${scheme}://`)) && URL.canParse(input));
}

export function oneOf<const Choice extends string>(choices: Choice[]): Value<Choice, Choice> {
  return value(`one of ${choices.join(', ')}`, (input) =>
    choices.find((choice) => typeof input === 'string' && choice === input.toLowerCase()),
  );
}

export const host = value<string, string>('a host name or an IP address, without a port', (input) => {
  const parsed = typeof input === 'string' ? parseAddress(input) : undefined;
  return parsed?.port === undefined ? parsed?.host : undefined;
});

const addressParts = z.object({ host, port: integer(1, 65_535).optional() }).strict();

export const address = value<Address, Address | string>(
  'HOST or HOST:PORT, such as kafka.example.com:9092',
  (input) => {
    return addressParts.safeParse(typeof input === 'string' ? parseAddress(input) : input).data;
  },
);
