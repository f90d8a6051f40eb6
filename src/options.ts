import { inspect } from 'node:util';
import { declarations, declared, type OptionKey } from './options/declarations.ts';
import { checkListeners, signInIsOn } from './options/listeners.ts';
import { nearest } from './options/nearest.ts';
import type { Source } from './options/sources.ts';
import { checkTokenOptions } from './options/tokens.ts';
import type { Value } from './options/values.ts';
import { isLoopback } from './system/address.ts';
import { VarveError } from './system/errors.ts';

type Declared = typeof declarations;
type WithDefault = { [Key in OptionKey]: Declared[Key] extends { default: unknown } ? Key : never }[OptionKey];
type Resolved = { [Key in OptionKey]: Declared[Key]['value']['_output'] };

/** Sizes are in bytes and durations in milliseconds. */
export type BrokerOptions = Pick<Resolved, WithDefault> & Partial<Resolved>;

/** Sizes and durations are numbers of bytes and milliseconds, or texts such as `'64MiB'` and `'60s'`. */
export type BrokerOptionsInput = { [Key in OptionKey]?: Declared[Key]['value']['_input'] | undefined };

/** Checks one value, which messages call `name`. */
export function parseValue<Output>(value: Value<Output, unknown>, input: unknown, name: string): Output {
  const result = value.safeParse(input);
  if (result.success) return result.data;
  // A URL or a connection string may hold a password, and messages end up in logs.
  const shown = inspect(input, { breakLength: Infinity })
    .replace(/\/\/.*@|(?<=')[^/]*@/, '…@')
    .replace(/((?:pass|pwd|secret|token|key|signature|credential)\w*\s*[=:]\s*)(?!…)[^]*/i, '$1…');
  throw new VarveError('usage', `${name} ${result.error.issues[0]?.message}, not ${shown.slice(0, 120)}.`);
}

function unknownOption(key: string, source: Source): VarveError {
  const meant = nearest(key, Object.keys(declarations));
  const hint = meant ? `Did you mean ${meant}?` : `The options are ${Object.keys(declarations).join(', ')}.`;
  return new VarveError('usage', `Unknown option ${source.nameOf(key)}. ${hint}`);
}

function checkTogether(options: BrokerOptions): void {
  const { port, adminPort, adminHost } = options;
  const refuse = (message: string): never => {
    throw new VarveError('usage', message);
  };
  checkListeners(options);
  if (adminHost && !isLoopback(adminHost) && !options.allowAnonymous && !signInIsOn(options)) {
    refuse(`--admin-host ${adminHost} is not loopback, and no listener has sign-in. Add that, or --allow-anonymous.`);
  }
  if (options.catalog && (options.readOnly || options.moveArchive)) {
    refuse(
      `--${options.readOnly ? 'read-only' : 'move-archive'} works on one machine only. Leave it or --catalog out.`,
    );
  }
  if (options.readOnly && options.moveArchive) {
    refuse('A read-only broker moves nothing. To follow an archive that has moved, give its new --archive alone.');
  }
  if (port !== 0 && port === adminPort) refuse(`--port and --admin-port are both ${port}. Change one of them.`);
}

/** Merges sources over the defaults; a later one wins. Null counts as unset. */
export function resolveSources(sources: Source[]): BrokerOptions {
  const defaults = Object.fromEntries(declared.map(([key, declaration]) => [key, declaration.default]));
  const resolved: Record<string, unknown> = {};
  for (const source of [{ values: defaults, nameOf: String }, ...sources]) {
    for (const [key, input] of Object.entries(source.values)) {
      const declaration = declared.find(([each]) => each === key)?.[1];
      if (!declaration) throw unknownOption(key, source);
      if (input !== undefined && input !== null)
        resolved[key] = parseValue(declaration.value, input, source.nameOf(key));
    }
  }
  checkTogether(resolved as BrokerOptions);
  checkTokenOptions(resolved as BrokerOptions);
  return resolved as BrokerOptions;
}

/** Fills in defaults and checks every value. A later input wins. Variables and config files play no part. */
export function resolveOptions(...inputs: BrokerOptionsInput[]): BrokerOptions {
  return resolveSources(inputs.map((values) => ({ values, nameOf: String })));
}
