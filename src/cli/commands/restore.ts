import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Fault } from '../../offload/verify/events.ts';
import { restoreCluster, restoreDataDir, type Restored } from '../../restore.ts';
import { isInternalTopic } from '../../storage/internal-topics.ts';
import { optionsFrom } from '../broker-options.ts';
import { formatCount, show } from '../output.ts';
import { Progress } from '../progress.ts';
import { formatFault } from '../recovery/faults.ts';
import { formatStart, startOf, type Start } from '../recovery/start-command.ts';
import { systemPorts } from '../recovery/system-ports.ts';
import { formatRaggedEnd } from '../recovery/torn.ts';
import { refuse } from '../refuse.ts';

const TOPICS_PER_PAGE = 500;
const GONE =
  'Merging and deletion remove objects that an earlier manifest names. Restore up to a later one if you can, ' +
  'before you start a broker.';

export interface RestoreFlags {
  dryRun?: boolean;
  takeOver?: boolean;
  manifest?: string;
  json?: boolean;
  config?: string;
}

function row(topic: string, partition: string | number, start: string | number, end: string | number): string {
  return `${topic.padEnd(30)}  ${String(partition).padStart(9)}  ${String(start).padStart(12)}  ${String(end).padStart(12)}\n`;
}

/** Of the internal topics' many partitions, only those that are in use are shown. */
async function printEnds(catalog: Catalog, flags: { json?: boolean }): Promise<void> {
  await show(flags, [], () => row('TOPIC', 'PARTITION', 'START', 'END'));
  for (let from = '', topics; (topics = await catalog.topicsFrom(from, TOPICS_PER_PAGE)).length > 0;) {
    const ranges = await catalog.partitionRanges(topics.map(({ id }) => id));
    const byName = new Map(ranges.map((range) => [`${range.topicId} ${range.partition}`, range]));
    const ends = topics.flatMap(({ id, name: topic, partitionCount }) =>
      [...Array(partitionCount).keys()].flatMap((partition) => {
        const range = byName.get(`${id} ${partition}`);
        const { startOffset = 0, endOffset = 0 } = range ?? {};
        return range || !isInternalTopic(topic) ? { type: 'partition', topic, partition, startOffset, endOffset } : [];
      }),
    );
    await show(flags, ends, () =>
      ends.map((end) => row(end.topic, end.partition, end.startOffset, end.endOffset)).join(''),
    );
    from = `${topics.at(-1)!.name} `;
  }
}

function outcomeText({ manifestKey, isClosed, raggedEnd }: Restored, start: Start | undefined): string {
  const state = isClosed
    ? 'The broker stopped cleanly there, so nothing is missing.'
    : `No clean stop is recorded there, so what the broker acknowledged later is missing${start ? '' : ', and a restore needs --take-over'}.`;
  const torn = raggedEnd ? `\n${formatRaggedEnd(raggedEnd)}` : '';
  const next = start ? formatStart(start) : 'This was a dry run, and nothing was changed.\n';
  return `${torn}\n${start ? 'Restored' : 'The archive restores'} up to ${manifestKey}. ${state}\n${next}`;
}

export async function restore({ dryRun, takeOver, manifest, json, ...flags }: RestoreFlags): Promise<void> {
  const given = optionsFrom(flags);
  const { dataDir, catalog: url, archive, s3Endpoint } = given;
  if (archive === undefined) refuse('Name the archive, such as --archive s3://bucket/prefix.');
  const scratch = dryRun ? await mkdtemp(join(tmpdir(), 'varve-restore-')) : undefined;
  const progress = new Progress();
  const onProgress = (done: number, total: number): void =>
    progress.show(`Read ${done} of ${formatCount(total, 'manifest')}`, done / total);
  const options = { dataDir: scratch ?? dataDir, archive, s3Endpoint, dryRun, takeOver, manifest, onProgress };
  let start: Start | undefined;
  const inspect = async (catalog: Catalog, faults: Fault[]): Promise<void> => {
    progress.clear();
    if (!dryRun) start = await startOf(catalog, given, flags.config);
    await printEnds(catalog, { json });
    if (faults.length > 0) await show({ json }, faults, () => `\n${faults.map(formatFault).join('')}${GONE}\n`);
  };
  const restoring =
    url && !dryRun ? restoreCluster(systemPorts, url, options, inspect) : restoreDataDir(systemPorts, options, inspect);
  const restored = await restoring.finally(() => {
    progress.clear();
    return scratch && rm(scratch, { recursive: true });
  });
  const { manifestKey, isClosed, raggedEnd } = restored;
  const summary = { type: 'summary', manifestKey, isClosed, raggedEnd, startCommand: start?.startCommand };
  await show({ json }, summary, () => outcomeText(restored, start));
}
