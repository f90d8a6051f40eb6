// The flags that several commands share.
import { Option, type Command } from 'commander';
import { declarations, declared, flagOf, variableOf, type OptionKey } from '../options/declarations.ts';

const { host, port, adminPort } = declarations;

/** What `addAdminOptions` yields. `callAdmin` takes it whole. */
export interface AdminFlags {
  admin?: string;
}

export const DEFAULT_ADMIN = `http://${host.default}:${adminPort.default}`;

export function addBrokerOptions(command: Command, only?: OptionKey[]): Command {
  command.option('--config <FILE>', 'A JSON file of options, with keys such as dataDir. (env: VARVE_CONFIG)');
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
  return command.addOption(
    new Option('--admin <URL>', `The broker's admin port. (default: ${DEFAULT_ADMIN})`).env('VARVE_ADMIN'),
  );
}

/** For a command that is a Kafka client. Add these after the command's own options. */
export function addClientOptions(command: Command): Command {
  return command.addOption(
    new Option('--broker <HOST:PORT>', "The broker's Kafka port.")
      .env('VARVE_BROKER')
      .default(`${host.default}:${port.default}`),
  );
}

export function examples(...lines: string[]): string {
  return `\nExamples:\n${lines.map((line) => `  ${line}`).join('\n')}`;
}
