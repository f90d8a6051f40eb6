import type { Command } from 'commander';
import { declareAdminCommand } from './declare.ts';

export function declareClusterCommands(program: Command): void {
  declareAdminCommand(
    program.command('cluster').description("List a cluster's gateways, with their slots and load."),
    async () => (await import('../commands/cluster.ts')).cluster,
    'cluster',
    'cluster --admin https://gateway-1.example.com:9644 --user root --json',
  );
  declareAdminCommand(
    program
      .command('drain')
      .description('Have the gateway at --admin pass all its partitions to the others, and return when done.')
      .option('--undo', 'Let it take its share again.'),
    async () => (await import('../commands/drain.ts')).drain,
    'drain --admin http://gateway-2.example.com:9644',
    'drain --admin http://gateway-2.example.com:9644 --undo',
  );
}
