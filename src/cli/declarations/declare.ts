import type { Command } from 'commander';
import { addAdminOptions, examples, type AdminFlags } from '../flags.ts';

/** The flags of every command that `declareAdminCommand` finishes. */
export interface ReportFlags extends AdminFlags {
  json?: boolean;
}

/** Takes a command's arguments, and then its flags. */
export type Action = (...args: never[]) => Promise<void>;

/** Finishes a command that calls the admin port. `lines` are its examples, each without the leading `varve`. */
export function declareAdminCommand(command: Command, load: () => Promise<Action>, ...lines: string[]): void {
  addAdminOptions(command.option('--json', 'Print one JSON object a line.'))
    .addHelpText('after', examples(...lines.map((line) => `varve ${line}`)))
    .action(async (...args: unknown[]) => (await load())(...(args as never[])));
}

/** For an option that may be given several times. */
export function repeated(next: string, before: string[] = []): string[] {
  return [...before, next];
}
