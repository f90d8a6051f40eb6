import { readFileSync } from 'node:fs';
import { messageOf, VarveError } from '../system/errors.ts';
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

export function fileSource(path: string): Source {
  let values: unknown;
  try {
    // The decoder drops a byte order mark, and refuses other encodings rather than garbling a path.
    values = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(path)));
  } catch (cause) {
    // The parser quotes the text around a fault, which may be a password.
    const reason = messageOf(cause).replace(
      /^Unexpected token[^]*|^"[^]*/,
      'a value has no double quotes, or a character is stray.',
    );
    throw new VarveError('usage', `Cannot read the config file ${path} as UTF-8 JSON: ${reason}`);
  }
  if (typeof values !== 'object' || values === null || Array.isArray(values)) {
    throw new VarveError('usage', `The config file ${path} must hold one JSON object, such as {"port": 9092}.`);
  }
  return { values: values as Source['values'], nameOf: (key) => `"${key}" in ${path}` };
}
