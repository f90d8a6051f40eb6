import type { OffloadResult } from '../../offload/archive.ts';
import { parseValue } from '../../options.ts';
import { size } from '../../options/values.ts';
import { VarveError } from '../../system/errors.ts';
import { callAdmin } from '../admin-client.ts';
import type { AdminFlags } from '../flags.ts';
import { formatCount, formatSize, print } from '../output.ts';

export interface OffloadFlags extends AdminFlags {
  evict?: boolean;
  keep?: string;
}

export async function offload(topic: string | undefined, { evict, keep, ...admin }: OffloadFlags): Promise<void> {
  if (keep !== undefined && !evict) throw new VarveError('usage', '--keep says what --evict spares. Add --evict.');
  const keepBytes = keep === undefined ? undefined : parseValue(size(), keep, '--keep');
  const amount = (count: number, bytes: number): string => `${formatCount(count, 'segment')} (${formatSize(bytes)})`;
  for await (const outcome of callAdmin<OffloadResult>(admin, '/offload', { topic, evict, keepBytes })) {
    await print(
      `Archived ${amount(outcome.archivedSegments, outcome.archivedBytes)}. All that was acknowledged is in the archive.\n`,
    );
    if (evict) await print(`Evicted ${amount(outcome.evictedSegments, outcome.evictedBytes)} from the local disk.\n`);
  }
}
