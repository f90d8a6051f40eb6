import type { Command } from 'commander';
import type { ReplayFlags } from '../commands/replay.ts';
import { addClientOptions } from '../flags.ts';
import { declareAdminCommand } from './declare.ts';

export function declareArchiveCommands(program: Command): void {
  declareAdminCommand(
    program
      .command('offload')
      .description('Seal and archive all that was acknowledged, and return when done.')
      .argument('[TOPIC]', 'With --evict, drop only the segments that hold this topic.')
      .option('--evict', 'Also drop local copies and caches.')
      .option('--keep <SIZE>', 'With --evict, keep the newest SIZE on disk.'),
    async () => (await import('../commands/offload.ts')).offload,
    'offload',
    'offload orders --evict --keep 500MiB',
  );
  declareAdminCommand(
    program
      .command('segments')
      .description("List each extent's offsets, size, tier and object key.")
      .argument('<TOPIC>'),
    async () => (await import('../commands/segments.ts')).segments,
    'segments orders',
    'segments orders --json',
  );

  const replay = program
    .command('replay')
    .description("Print a topic's values, one a line, up to its present end.")
    .argument('<TOPIC>')
    .option('--from <START>', 'earliest, an offset, or a time such as 2026-05-01T12:00:00Z.', 'earliest')
    .option('--partition <NUMBER>', 'Only this partition.')
    .option('--timeout <DURATION>', 'Give up after this long without progress.', '30s');
  addClientOptions(replay).action(async (topic: string, flags: ReplayFlags) =>
    (await import('../commands/replay.ts')).replay(topic, flags),
  );
}
