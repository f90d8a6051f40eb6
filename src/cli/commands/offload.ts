import type { StatusReply } from '../../admin/manage/replies.ts';
import type { OffloadResult } from '../../offload/archive.ts';
import { parseValue } from '../../options.ts';
import { size } from '../../options/values.ts';
import { replyTo } from '../admin/replies.ts';
import { findAdmin } from '../admin/target.ts';
import { watchWork } from '../admin/watch-work.ts';
import type { ReportFlags } from '../declarations/declare.ts';
import { formatCount, formatSize, show } from '../output.ts';
import { refuse } from '../refuse.ts';

export interface OffloadFlags extends ReportFlags {
  evict?: boolean;
  keep?: string;
}

export async function offload(topic: string | undefined, { evict, keep, ...flags }: OffloadFlags): Promise<void> {
  if (keep !== undefined && !evict) refuse('--keep says what --evict spares. Add --evict.');
  const keepBytes = keep === undefined ? undefined : parseValue(size(), keep, '--keep');
  const target = await findAdmin(flags);
  const outcome = await watchWork(
    replyTo<OffloadResult>(target, '/offload', { topic, evict, keepBytes }),
    async () => (await replyTo<StatusReply>(target, '/status')).backlog?.sizeBytes ?? 0,
    (leftBytes) => `${formatSize(leftBytes)} left to archive`,
  );
  const amount = (count: number, bytes: number): string => `${formatCount(count, 'segment')} (${formatSize(bytes)})`;
  const archived = `Archived ${amount(outcome.archivedSegments, outcome.archivedBytes)}. All that was acknowledged is in the archive.\n`;
  const evicted = `Evicted ${amount(outcome.evictedSegments, outcome.evictedBytes)} from the local disk.\n`;
  await show(flags, outcome, () => archived + (evict ? evicted : ''));
}
