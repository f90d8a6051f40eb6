import { median } from '../stats.ts';
import { show } from '../tables.ts';

export const ROUNDS = 3;

export async function inRounds<Result>(round: (number: number) => Promise<Result>): Promise<Result[]> {
  const results = [];
  for (let number = 0; number < ROUNDS; number++) results.push(await round(number));
  return results;
}

/** The median, and the range of several. */
export function spread(values: number[]): string {
  const range = ` (${show(Math.min(...values))} to ${show(Math.max(...values))})`;
  return show(median(values)) + (values.length > 1 ? range : '');
}

export function expect(what: string, count: number, expected: number): void {
  if (count !== expected) throw new Error(`${what}: ${count} instead of ${expected}`);
}
