import { resolveSources, type BrokerOptions } from '../options.ts';
import { fileSource } from '../options/config-file.ts';
import { flagOf } from '../options/declarations.ts';
import { environmentSource } from '../options/sources.ts';

/** A flag wins over a variable, and that over the config file. */
export function optionsFrom({ config, ...flags }: Record<string, string | boolean>): BrokerOptions {
  const file = config ?? (process.env.VARVE_CONFIG || undefined);
  return resolveSources([
    ...(file === undefined ? [] : [fileSource(String(file))]),
    environmentSource(process.env),
    { values: flags, nameOf: flagOf },
  ]);
}
