import type { Command } from 'commander';
import type { CompatFlags } from '../commands/compat.ts';
import { addClientOptions, examples } from '../flags.ts';

export function declareCheckCommands(program: Command): void {
  const compat = program
    .command('compat')
    .description('Test any Kafka broker with a real client, in topics and groups that are removed afterwards.')
    .option('--feature <NAMES>', 'Only these rows of the table, with commas between them.')
    .option('--admin <URL>', "Varve's admin port, to test the archive too. That offloads and evicts shared segments.")
    .option('--timeout <DURATION>', 'Fail a case that takes longer than this.', '2m')
    .option('--json', 'Print one JSON object a line, for each case.')
    .addHelpText(
      'after',
      examples(
        'varve compat --broker 127.0.0.1:9092 --admin http://127.0.0.1:9644',
        'varve compat --broker kafka.example.com:9093 --tls --user alice --feature groups,transactions',
      ),
    );
  addClientOptions(compat).action(async (flags: CompatFlags) => (await import('../commands/compat.ts')).compat(flags));
}
