import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { spawnCatalog, type Catalog } from '../../catalog/catalog.ts';
import { withoutPassword } from '../../catalog/postgres/index.ts';
import type { Fault } from '../../offload/verify/events.ts';
import { restoreCluster, restoreDataDir } from '../../restore.ts';
import { isInternalTopic } from '../../storage/internal-topics.ts';
import { systemClock } from '../../system/clock.ts';
import { systemDisk } from '../../system/disk.ts';
import { VarveError } from '../../system/errors.ts';
import { shellWord } from '../../system/format.ts';
import { optionsFrom } from '../broker-options.ts';
import { formatFault } from '../faults.ts';
import { formatCount, print } from '../output.ts';
import { Progress } from '../progress.ts';
import { formatRaggedEnd } from '../torn.ts';

const TOPICS_PER_PAGE = 500;
const GONE =
  'Merging and deletion remove objects that an earlier manifest names. Restore up to a later one if you can, ' +
  'before you start a broker.';

export interface RestoreFlags {
  dryRun?: boolean;
  takeOver?: boolean;
  manifest?: string;
}

function row(topic: string, partition: string | number, start: string | number, end: string | number): string {
  return `${topic.padEnd(30)}  ${String(partition).padStart(9)}  ${String(start).padStart(12)}  ${String(end).padStart(12)}\n`;
}

/** Of the internal topics' many partitions, only those that are in use are shown. */
async function printEnds(catalog: Catalog): Promise<void> {
  await print(row('TOPIC', 'PARTITION', 'START', 'END'));
  for (let from = '', topics; (topics = await catalog.topicsFrom(from, TOPICS_PER_PAGE)).length > 0;) {
    const ranges = await catalog.partitionRanges(topics.map(({ id }) => id));
    const byName = new Map(ranges.map((range) => [`${range.topicId} ${range.partition}`, range]));
    let text = '';
    for (const { id, name, partitionCount } of topics) {
      for (let partition = 0; partition < partitionCount; partition++) {
        const range = byName.get(`${id} ${partition}`);
        if (range || !isInternalTopic(name))
          text += row(name, partition, range?.startOffset ?? 0, range?.endOffset ?? 0);
      }
    }
    await print(text);
    from = `${topics.at(-1)!.name} `;
  }
}

export async function restore({ dryRun, takeOver, manifest, ...flags }: RestoreFlags): Promise<void> {
  const { dataDir, catalog: url, archive, s3Endpoint } = optionsFrom(flags);
  if (archive === undefined) throw new VarveError('usage', 'Name the archive, such as --archive s3://bucket/prefix.');
  const scratch = dryRun ? await mkdtemp(join(tmpdir(), 'varve-restore-')) : undefined;
  const progress = new Progress();
  const onProgress = (done: number, total: number): void =>
    progress.show(`Read ${done} of ${formatCount(total, 'manifest')}`);
  const ports = { clock: systemClock, disk: systemDisk, openCatalog: spawnCatalog };
  const options = { dataDir: scratch ?? dataDir, archive, s3Endpoint, dryRun, takeOver, manifest, onProgress };
  const inspect = async (catalog: Catalog, faults: Fault[]): Promise<void> => {
    progress.clear();
    await printEnds(catalog);
    if (faults.length > 0) await print(`\n${faults.map(formatFault).join('')}${GONE}\n`);
  };
  const restoring =
    url && !dryRun ? restoreCluster(ports, url, options, inspect) : restoreDataDir(ports, options, inspect);
  const { manifestKey, isClosed, raggedEnd } = await restoring.finally(() => {
    progress.clear();
    return scratch && rm(scratch, { recursive: true });
  });
  if (raggedEnd) await print(`\n${formatRaggedEnd(raggedEnd)}`);
  const state = isClosed
    ? 'The broker stopped cleanly there, so nothing is missing.'
    : `No clean stop is recorded there, so what the broker acknowledged later is missing${dryRun ? ', and a restore needs --take-over' : ''}.`;
  const next = dryRun
    ? 'This was a dry run, and nothing was changed.'
    : `Start it with: varve serve ${url ? `--catalog ${withoutPassword(url)}` : `--data-dir ${shellWord(dataDir)}`}`;
  await print(`\n${dryRun ? 'The archive restores' : 'Restored'} up to ${manifestKey}. ${state}\n${next}\n`);
}
