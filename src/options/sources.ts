import { declared, variableOf } from './declarations.ts';

/** Unchecked values from one place. */
export interface Source {
  values: Record<string, unknown>;
  /** What an option is called there, for messages. */
  nameOf(key: string): string;
}

/** An empty variable counts as unset, which is how Compose and systemd pass one on. */
export function environmentSource(environment: Record<string, string | undefined>): Source {
  const values = Object.fromEntries(declared.map(([key]) => [key, environment[variableOf(key)] || undefined]));
  return { values, nameOf: variableOf };
}
