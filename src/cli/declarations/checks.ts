import type { Command } from 'commander';
import type { CompatFlags } from '../commands/compat.ts';
import { addBrokerOptions, addClientOptions, examples } from '../flags.ts';

export function declareCheckCommands(program: Command): void {
  const doctor = program
    .command('doctor')
    .description('Try the disk, catalog, archive and ports that serve would use, and say how to fix what fails.')
    .option('--timeout <DURATION>', 'Fail a check that takes longer than this.', '20s')
    .option('--json', 'Print one JSON object a line, for each check.')
    .addHelpText(
      'after',
      examples(
        'varve doctor --config varve.yaml',
        'varve doctor --data-dir ./lake --archive s3://lake/prod --s3-endpoint https://s3.example.com',
      ),
    );
  addBrokerOptions(doctor.optionsGroup('As for serve:')).action(async (flags: Record<string, string | boolean>) =>
    (await import('../commands/doctor.ts')).doctor(flags),
  );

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
