import type { Fault, VerifyEvent } from '../../offload/verify/events.ts';
import { VarveError } from '../../system/errors.ts';
import { callAdmin } from '../admin/client.ts';
import type { AdminFlags } from '../flags.ts';
import { formatCount, formatSize, show } from '../output.ts';
import { Progress } from '../progress.ts';
import { formatFault } from '../recovery/faults.ts';
import { refuse } from '../refuse.ts';

const MAX_UNKNOWN_SHOWN = 10;

export interface VerifyFlags extends AdminFlags {
  deep?: boolean;
  json?: boolean;
  dataDir?: string;
  archive?: string;
  s3Endpoint?: string;
}

/** Only a flag chooses to go without the broker, since a broker's own environment may name both folder and archive. */
async function eventsOf({ deep, ...flags }: VerifyFlags, progress: Progress): Promise<AsyncIterable<VerifyEvent>> {
  if (flags.dataDir === undefined && flags.archive === undefined) {
    if (flags.s3Endpoint !== undefined) refuse('--s3-endpoint needs --archive or --data-dir.');
    return callAdmin<VerifyEvent>(flags, '/verify', { deep });
  }
  const { optionsFrom } = await import('../broker-options.ts');
  const given = Object.entries(flags).filter(([key]) => ['dataDir', 'archive', 's3Endpoint'].includes(key));
  const { dataDir, archive, s3Endpoint } = optionsFrom(Object.fromEntries(given));
  const [{ verifyOffline }, { systemPorts }] = await Promise.all([
    import('../../verify.ts'),
    import('../recovery/system-ports.ts'),
  ]);
  const request = { dataDir: flags.dataDir && dataDir, archive, s3Endpoint, deep };
  return verifyOffline(systemPorts, { ...request, onProgress: (text) => progress.show(text) });
}

function isMendable({ kind, goodCopy }: Fault): boolean {
  return goodCopy !== undefined || ['manifest', 'journal', 'catalog'].includes(kind);
}

function describe(event: VerifyEvent, unknownCount: number): string {
  if (event.type === 'fault') return formatFault(event);
  if (event.type === 'moved') return `${event.message}\n`;
  if (event.type === 'unknown' && unknownCount <= MAX_UNKNOWN_SHOWN) {
    return `${event.key}: The catalog does not know it (${formatSize(event.sizeBytes)}). That is no fault.\n`;
  }
  if (event.type !== 'summary') return '';
  const { deep, segments, sizeBytes, manifests, faults } = event;
  const checked = `${formatCount(segments, 'segment')} (${formatSize(sizeBytes)}) and ${formatCount(manifests, 'manifest')}`;
  const unknown = unknownCount > 0 ? ` ${formatCount(unknownCount, 'unknown object')} in the archive.` : '';
  const depth = deep ? 'Read every checksum and offset' : 'Compared the sizes of segments; --deep reads every byte';
  return `Checked ${checked}: ${faults === 0 ? 'no faults' : formatCount(faults, 'fault')}.${unknown} ${depth}.\n`;
}

export async function verify({ json, ...flags }: VerifyFlags): Promise<void> {
  const progress = new Progress();
  let [unknownCount, mendableCount] = [0, 0];
  let faultCount: number | undefined;
  try {
    for await (const event of await eventsOf(flags, progress)) {
      if (event.type === 'error') throw new VarveError('unavailable', event.message);
      if (event.type === 'progress') {
        const { segments, totalSegments, sizeBytes } = event;
        // A check that is over in one step has no progress to tell.
        if (segments === 0 || segments >= totalSegments) continue;
        const text = `Checked ${segments} of ${formatCount(totalSegments, 'segment')} (${formatSize(sizeBytes)})`;
        progress.show(text, segments / totalSegments);
        continue;
      }
      if (event.type === 'unknown') unknownCount++;
      if (event.type === 'fault' && isMendable(event)) mendableCount++;
      if (event.type === 'summary') faultCount = event.faults;
      progress.clear();
      await show({ json }, event, () => describe(event, unknownCount));
    }
  } finally {
    progress.clear();
  }
  if (faultCount === undefined) throw new VarveError('unavailable', 'The broker ended its reply before it was done.');
  if (faultCount === 0) return;
  const cure =
    mendableCount > 0
      ? `"varve repair" on the stopped broker's data directory mends ${mendableCount === faultCount ? 'that' : `${mendableCount} of them`}.`
      : 'Put back whole copies if you have them.';
  throw new VarveError('damaged', `Found ${formatCount(faultCount, 'fault')}. ${cure}`);
}
