// The command that starts a broker on data which has just been restored or repaired.
import type { Catalog } from '../../catalog/catalog.ts';
import { withoutPassword } from '../../catalog/postgres/index.ts';
import type { BrokerOptions } from '../../options.ts';
import { signInIsOn } from '../../options/listeners.ts';
import { recordedSignIn } from '../../security/users.ts';
import { shellWord } from '../../system/format.ts';

/** For data from before the flags were recorded. */
const LIKELY_FLAGS = '--protocol sasl_ssl --tls-cert FILE --tls-key FILE';

export interface Start {
  startCommand: string;
  /** Whether the command has sign-in flags that the last broker had. */
  hasOldFlags: boolean;
}

/** `options` are those of the restore or repair, whose config file and variables the broker will have too. */
export async function startOf(catalog: Catalog, options: BrokerOptions, configFile?: string): Promise<Start> {
  const recorded = signInIsOn(options) || options.allowAnonymous ? undefined : await recordedSignIn(catalog);
  const words = [
    'varve serve',
    configFile !== undefined && `--config ${shellWord(configFile)}`,
    options.catalog
      ? `--catalog ${shellWord(withoutPassword(options.catalog))}`
      : `--data-dir ${shellWord(options.dataDir)}`,
    recorded === 'on' ? LIKELY_FLAGS : recorded,
  ];
  return { startCommand: words.filter(Boolean).join(' '), hasOldFlags: recorded !== undefined };
}

export function formatStart({ startCommand, hasOldFlags }: Start): string {
  const why =
    "This data was served with sign-in, and needs it again. Check that the flags' files and addresses suit this machine.\n";
  return `${hasOldFlags ? why : ''}Start it with: ${startCommand}\n`;
}
