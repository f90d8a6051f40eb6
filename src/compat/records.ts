import type { Message } from 'kafkajs';
import type { Received } from './member.ts';

export function range(from: number, to: number): number[] {
  return Array.from({ length: to - from }, (_, index) => from + index);
}

/** Records whose values are the numbers from `from` up to `to`. */
export function numbered(from: number, to: number, fields: Partial<Message> = {}): Message[] {
  return range(from, to).map((number) => ({ value: String(number), ...fields }));
}

export function numbers(records: Received[]): number[] {
  return records.map(({ value }) => Number(String(value)));
}

export function offsets(records: Received[]): number[] {
  return records.map(({ offset }) => Number(offset));
}

export function sorted(values: number[]): number[] {
  return values.toSorted((a, b) => a - b);
}
