// Only what `--help` needs is here. A command's code loads when it runs.
import { createRequire } from 'node:module';
import { Command, Option } from 'commander';
import { declarations, declared, flagOf, variableOf, type OptionKey } from '../options/declarations.ts';
import type { ClusterFlags } from './commands/cluster.ts';
import type { DrainFlags } from './commands/drain.ts';
import type { OffloadFlags } from './commands/offload.ts';
import type { ReplayFlags } from './commands/replay.ts';
import type { RepairFlags } from './commands/repair.ts';
import type { RestoreFlags } from './commands/restore.ts';
import type { SegmentsFlags } from './commands/segments.ts';
import type { VerifyFlags } from './commands/verify.ts';

const { version, description } = createRequire(import.meta.url)('../../package.json') as Record<string, string>;
const { host, port, adminPort } = declarations;

function addBrokerOptions(command: Command, only?: OptionKey[]): Command {
  command.option('--config <FILE>', 'A JSON file of options, with keys such as dataDir. (env: VARVE_CONFIG)');
  for (const [key, { argument, default: preset, help }] of declared) {
    if (only && !only.includes(key)) continue;
    // Commander is not told the default, which would then win over the variable and the file.
    const text = `${help} (${preset === undefined ? '' : `default: ${preset}, `}env: ${variableOf(key)})`;
    command.option(`${flagOf(key)} ${argument ? `<${argument}>` : '[true|false]'}`, text);
    if (!argument) command.addOption(new Option(flagOf(key).replace('--', '--no-')).hideHelp());
  }
  return command;
}

function adminOption(): Option {
  return new Option('--admin <URL>', "The broker's admin port.")
    .env('VARVE_ADMIN')
    .default(`http://${host.default}:${adminPort.default}`);
}

export function createProgram(): Command {
  const program = new Command('varve')
    .description(`${description}.`)
    .version(version!)
    .exitOverride()
    .showHelpAfterError('Add --help for the usage.');

  addBrokerOptions(program.command('serve'))
    .description('Run a broker.')
    .action(async (flags: Record<string, string | boolean>) => (await import('./commands/serve.ts')).serve(flags));

  program
    .command('demo')
    .description('In a temporary folder: publish, offload, evict, replay from zero and check.')
    .action(async () => (await import('./commands/demo.ts')).demo());

  program
    .command('offload')
    .description('Seal and archive all that was acknowledged, and return when done.')
    .argument('[TOPIC]', 'With --evict, drop only the segments that hold this topic.')
    .option('--evict', 'Also drop local copies and caches.')
    .option('--keep <SIZE>', 'With --evict, keep the newest SIZE on disk.')
    .addOption(adminOption())
    .action(async (topic: string | undefined, flags: OffloadFlags) =>
      (await import('./commands/offload.ts')).offload(topic, flags),
    );

  program
    .command('segments')
    .description("List each extent's offsets, size, tier and object key.")
    .argument('<TOPIC>')
    .option('--json', 'Print one JSON object a line.')
    .addOption(adminOption())
    .action(async (topic: string, flags: SegmentsFlags) =>
      (await import('./commands/segments.ts')).segments(topic, flags),
    );

  program
    .command('replay')
    .description("Print a topic's values, one a line, up to its present end.")
    .argument('<TOPIC>')
    .option('--from <START>', 'earliest, an offset, or a time such as 2026-05-01T12:00:00Z.', 'earliest')
    .option('--partition <NUMBER>', 'Only this partition.')
    .option('--timeout <DURATION>', 'Give up after this long without progress.', '30s')
    .addOption(
      new Option('--broker <HOST:PORT>', "The broker's Kafka port.")
        .env('VARVE_BROKER')
        .default(`${host.default}:${port.default}`),
    )
    .action(async (topic: string, flags: ReplayFlags) => (await import('./commands/replay.ts')).replay(topic, flags));

  addBrokerOptions(program.command('restore'), ['dataDir', 'catalog', 'archive', 's3Endpoint'])
    .description("Rebuild a broker's data directory, or a cluster's catalog, from an archive, then exit.")
    .option('--dry-run', 'Read the archive and print where each partition would end, but change nothing.')
    .option('--take-over', "Go on although the archive's broker did not stop cleanly. If it still runs, this stops it.")
    .option('--manifest <KEY>', 'End at this manifest instead of the newest, and give up all after it.')
    .action(async (flags: RestoreFlags) => (await import('./commands/restore.ts')).restore(flags));

  program
    .command('verify')
    .description('Check the archive and the local segments, and name the offsets that cannot be read.')
    .option('--deep', 'Read every byte, and check every checksum and offset. Without it, only sizes are compared.')
    .option('--json', 'Print one JSON object a line.')
    .addOption(adminOption())
    .option('--archive <URL>', 'Without a broker: check this archive against its own manifests.')
    .option('--data-dir <DIR>', "Without a broker: check a stopped broker's directory, and its archive.")
    .option('--s3-endpoint <URL>', 'An S3 server other than AWS. (env: VARVE_S3_ENDPOINT)')
    .action(async (flags: VerifyFlags) => (await import('./commands/verify.ts')).verify(flags));

  addBrokerOptions(program.command('repair'), ['dataDir', 'archive', 's3Endpoint'])
    .description("Salvage a stopped broker's damaged journal or catalog, mend its archive, and list what is lost.")
    .option('--dry-run', 'Print what would be kept and lost, but change nothing.')
    .option('--take-over', "Go on although this may be a copy of another broker's directory. That stops the other.")
    .option('--rebuild', 'Rebuild the catalog from the archive although no fault shows in it.')
    .option('--json', 'Print the report as one JSON object.')
    .action(async (flags: RepairFlags) => (await import('./commands/repair.ts')).repair(flags));

  program
    .command('cluster')
    .description("List a cluster's gateways, with their slots and load.")
    .option('--json', 'Print one JSON object a line.')
    .addOption(adminOption())
    .action(async (flags: ClusterFlags) => (await import('./commands/cluster.ts')).cluster(flags));

  program
    .command('drain')
    .description('Have the gateway at --admin pass all its partitions to the others, and return when done.')
    .option('--undo', 'Let it take its share again.')
    .addOption(adminOption())
    .action(async (flags: DrainFlags) => (await import('./commands/drain.ts')).drain(flags));

  return program;
}
