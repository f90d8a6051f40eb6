// A topic's configs as people type and read them. Kafka knows only milliseconds and bytes.
import { parseValue } from '../../options.ts';
import { duration, size } from '../../options/values.ts';
import { formatExactDuration, formatSize } from '../output.ts';
import { refuse } from '../refuse.ts';

const unitOf = (name: string): string | undefined => /\.(ms|bytes)$/.exec(name)?.[1];

function parseConfig(text: string): [name: string, value: string] {
  const [, name, value = ''] = /^([^=]+)=([^]*)$/.exec(text) ?? [];
  if (!name) refuse(`A config is written NAME=VALUE, such as retention.ms=7d, not '${text}'.`);
  const unit = unitOf(name);
  if (!unit || /^-?\d+$/.test(value)) return [name, value];
  if (name.includes('retention') && value.toLowerCase() === 'forever') return [name, '-1'];
  return [name, String(parseValue(unit === 'ms' ? duration() : size(), value, name))];
}

export function parseConfigs(texts: string[] = []): Record<string, string> {
  return Object.fromEntries(texts.map(parseConfig));
}

/** The value, and after it what a large number comes to. */
export function formatConfig(name: string, value: string | null): string | null {
  const [unit, amount] = [unitOf(name), Number(value)];
  if (amount === -1 && name.includes('retention')) return `${value} (forever)`;
  if (!unit || !Number.isSafeInteger(amount) || amount < (unit === 'ms' ? 1000 : 1024)) return value;
  return `${value} (${unit === 'ms' ? formatExactDuration(amount) : formatSize(amount)})`;
}
