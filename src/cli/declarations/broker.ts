import type { Command } from 'commander';
import { addBrokerOptions, examples } from '../flags.ts';
import { declareAdminCommand } from './declare.ts';

export function declareBrokerCommands(program: Command): void {
  addBrokerOptions(program.command('serve'))
    .description('Run a broker.')
    .addHelpText(
      'after',
      examples(
        'varve serve',
        'varve serve --data-dir /var/lib/varve --archive s3://bucket/prefix --local-size 50GiB',
        'varve serve --config varve.yaml',
      ),
    )
    .action(async (flags: Record<string, string | boolean>) => (await import('../commands/serve.ts')).serve(flags));

  program
    .command('demo')
    .description('In a temporary folder: publish, offload, evict, replay from zero and check.')
    .addHelpText('after', examples('varve demo'))
    .action(async () => (await import('../commands/demo.ts')).demo());

  declareAdminCommand(
    program.command('status').description("Show a broker's counts, disk, archive and gateways, and what is wrong."),
    async () => (await import('../commands/status.ts')).status,
    'status',
    'status --admin https://kafka.example.com:9644 --user root --json',
  );
}
