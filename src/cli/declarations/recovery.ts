import type { Command } from 'commander';
import type { RepairFlags } from '../commands/repair.ts';
import type { RestoreFlags } from '../commands/restore.ts';
import type { VerifyFlags } from '../commands/verify.ts';
import { addAdminOptions, addBrokerOptions, examples } from '../flags.ts';

export function declareRecoveryCommands(program: Command): void {
  addBrokerOptions(program.command('restore'), ['dataDir', 'catalog', 'archive', 's3Endpoint'])
    .description("Rebuild a broker's data directory, or a cluster's catalog, from an archive, then exit.")
    .option('--dry-run', 'Read the archive and print where each partition would end, but change nothing.')
    .option('--take-over', "Go on although the archive's broker did not stop cleanly. If it still runs, this stops it.")
    .option('--manifest <KEY>', 'End at this manifest instead of the newest, and give up all after it.')
    .option('--json', "Print each partition's offsets, and then the outcome, as one JSON object a line.")
    .addHelpText(
      'after',
      examples(
        'varve restore --data-dir ./restored --archive s3://bucket/prefix --dry-run',
        'varve restore --data-dir ./restored --archive s3://bucket/prefix --take-over',
      ),
    )
    .action(async (flags: RestoreFlags) => (await import('../commands/restore.ts')).restore(flags));

  const verify = program
    .command('verify')
    .description('Check the archive and the local segments, and name the offsets that cannot be read.')
    .option('--deep', 'Read every byte, and check every checksum and offset. Without it, only sizes are compared.')
    .option('--json', 'Print one JSON object a line.')
    .option('--archive <URL>', 'Without a broker: check this archive against its own manifests.')
    .option('--data-dir <DIR>', "Without a broker: check a stopped broker's directory, and its archive.")
    .option('--s3-endpoint <URL>', 'An S3 server other than AWS. (env: VARVE_S3_ENDPOINT)')
    .addHelpText('after', examples('varve verify', 'varve verify --deep', 'varve verify --archive s3://bucket/prefix'));
  addAdminOptions(verify).action(async (flags: VerifyFlags) => (await import('../commands/verify.ts')).verify(flags));

  addBrokerOptions(program.command('repair'), ['dataDir', 'archive', 's3Endpoint'])
    .description("Salvage a stopped broker's damaged journal or catalog, mend its archive, and list what is lost.")
    .option('--dry-run', 'Print what would be kept and lost, but change nothing.')
    .option('--take-over', "Go on although this may be a copy of another broker's directory. That stops the other.")
    .option('--rebuild', 'Rebuild the catalog from the archive although no fault shows in it.')
    .option('--json', 'Print the report as one JSON object.')
    .addHelpText(
      'after',
      examples('varve repair --data-dir ./varve-data --dry-run', 'varve repair --data-dir ./varve-data'),
    )
    .action(async (flags: RepairFlags) => (await import('../commands/repair.ts')).repair(flags));
}
