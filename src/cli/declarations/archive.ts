import type { Command } from 'commander';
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
}
