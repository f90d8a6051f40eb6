// How the benchmarks that are made of parts repeat a measurement, and sum it up.
import { median } from './stats.ts';
import { show } from './tables.ts';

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

export type Round = Record<string, number>;

/** Runs each entrant's rounds in turn. */
export async function takeTurns(entrants: Record<string, () => Promise<Round>>): Promise<Record<string, Round[]>> {
  const rounds: Record<string, Round[]> = {};
  await inRounds(async () => {
    for (const [name, run] of Object.entries(entrants)) (rounds[name] ??= []).push(await run());
  });
  return rounds;
}

export const middle = (rounds: Round[], head: string) => median(rounds.map((round) => round[head]!));

/** Each figure's median, and the range of the first. */
export function summarize(rounds: Round[]): Record<string, string | number> {
  const [main, ...rest] = Object.keys(rounds[0]!) as [string, ...string[]];
  const values = rounds.map((round) => round[main]!);
  return {
    [main]: median(values),
    Range: `${show(Math.min(...values))}–${show(Math.max(...values))}`,
    ...Object.fromEntries(rest.map((head) => [head, middle(rounds, head)])),
  };
}
