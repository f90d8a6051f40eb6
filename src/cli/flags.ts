// The flags that several commands share.
import { Option, type Command } from 'commander';
import { declarations, declared, flagOf, variableOf, type OptionKey } from '../options/declarations.ts';

const { dataDir, host, port, adminPort } = declarations;

const SIGN_IN = {
  user: ['NAME', 'Sign in as this user. The password is asked for, unless VARVE_PASSWORD or a file gives it.'],
  userPasswordFile: ['FILE', "A file with that user's password."],
  tokenFile: ['FILE', 'Sign in with the bearer token in this file, or else in VARVE_TOKEN.'],
  tlsCa: ['FILE', "Use TLS, and trust these authorities instead of the system's."],
  clientCert: ['FILE', 'Use TLS, and show this certificate.'],
  clientKey: ['FILE', "The certificate's key, if it is in another file."],
  clientKeyPasswordFile: ['FILE', "A file with that key's passphrase."],
} as const;

export interface SignInFlags extends Partial<Record<keyof typeof SIGN_IN, string>> {
  tls?: boolean;
  allowCleartext?: boolean;
}

/** What `addAdminOptions` yields. `callAdmin` takes it whole. */
export interface AdminFlags extends SignInFlags {
  admin?: string;
  dataDir?: string;
}

/** What `addClientOptions` yields. */
export interface ClientFlags extends SignInFlags {
  broker: string;
  mechanism?: string;
}

export const DEFAULT_ADMIN = `${host.default}:${adminPort.default}`;

function addSignInOptions(command: Command): Command {
  command.optionsGroup('Signing in:');
  for (const [key, [argument, help]] of Object.entries(SIGN_IN)) {
    command.addOption(new Option(`${flagOf(key)} <${argument}>`, help).env(variableOf(key)));
  }
  return command
    .option('--tls', "Use TLS, and trust the system's authorities.")
    .option('--allow-cleartext', 'Send a password or token to another machine without TLS.');
}

export function addBrokerOptions(command: Command, only?: OptionKey[]): Command {
  command.option('--config <FILE>', 'A YAML file of options, with keys such as dataDir. (env: VARVE_CONFIG)');
  for (const [key, { argument, default: preset, help, repeats }] of declared) {
    if (only && !only.includes(key)) continue;
    // Commander is not told the default, which would then win over the variable and the file.
    const text = `${help} (${preset === undefined ? '' : `default: ${preset}, `}env: ${variableOf(key)})`;
    const option = new Option(`${flagOf(key)} ${argument ? `<${argument}>` : '[true|false]'}`, text);
    command.addOption(repeats ? option.argParser((next, before: string = '') => `${before} ${next}`) : option);
    if (!argument) command.addOption(new Option(flagOf(key).replace('--', '--no-')).hideHelp());
  }
  return command;
}

/** For a command that calls the admin port. Add these after the command's own options. */
export function addAdminOptions(command: Command): Command {
  const help = `The broker's admin port. Unset, it is the one in --data-dir, or else ${DEFAULT_ADMIN}.`;
  command.addOption(new Option('--admin <URL>', help).env('VARVE_ADMIN'));
  if (!command.options.some(({ long }) => long === '--data-dir')) {
    const text = `Without credentials, use the token of the broker that runs here. (default: ${dataDir.default}, env: VARVE_DATA_DIR)`;
    command.option('--data-dir <DIR>', text);
  }
  return addSignInOptions(command);
}

/** For a command that is a Kafka client. Add these after the command's own options. */
export function addClientOptions(command: Command): Command {
  command.addOption(
    new Option('--broker <HOST:PORT>', "The broker's Kafka port.")
      .env('VARVE_BROKER')
      .default(`${host.default}:${port.default}`),
  );
  const help = 'With --user: SCRAM-SHA-512, which is the default, SCRAM-SHA-256 or PLAIN.';
  return addSignInOptions(command).addOption(new Option('--mechanism <NAME>', help).env('VARVE_MECHANISM'));
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}
