import type { Command } from 'commander';
import { addBrokerOptions } from '../flags.ts';

export function declareBrokerCommands(program: Command): void {
  addBrokerOptions(program.command('serve'))
    .description('Run a broker.')
    .action(async (flags: Record<string, string | boolean>) => (await import('../commands/serve.ts')).serve(flags));

  program
    .command('demo')
    .description('In a temporary folder: publish, offload, evict, replay from zero and check.')
    .action(async () => (await import('../commands/demo.ts')).demo());
}
