import type { Command } from 'commander';
import type { ClusterFlags } from '../commands/cluster.ts';
import type { DrainFlags } from '../commands/drain.ts';
import { addAdminOptions } from '../flags.ts';

export function declareClusterCommands(program: Command): void {
  const cluster = program
    .command('cluster')
    .description("List a cluster's gateways, with their slots and load.")
    .option('--json', 'Print one JSON object a line.');
  addAdminOptions(cluster).action(async (flags: ClusterFlags) =>
    (await import('../commands/cluster.ts')).cluster(flags),
  );

  const drain = program
    .command('drain')
    .description('Have the gateway at --admin pass all its partitions to the others, and return when done.')
    .option('--undo', 'Let it take its share again.');
  addAdminOptions(drain).action(async (flags: DrainFlags) => (await import('../commands/drain.ts')).drain(flags));
}
