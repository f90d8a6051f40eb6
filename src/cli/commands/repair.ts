import { join } from 'node:path';
import { CATALOG_FILE } from '../../catalog/catalog.ts';
import type { BrokerOptions } from '../../options.ts';
import { repairDataDir } from '../../repair/repair.ts';
import type { RepairReport } from '../../repair/report.ts';
import { VarveError } from '../../system/errors.ts';
import { optionsFrom } from '../broker-options.ts';
import { formatCount, show } from '../output.ts';
import { Progress } from '../progress.ts';
import { formatFault, formatRange } from '../recovery/faults.ts';
import { formatStart, startOf, type Start } from '../recovery/start-command.ts';
import { systemPorts } from '../recovery/system-ports.ts';

export interface RepairFlags {
  dryRun?: boolean;
  takeOver?: boolean;
  rebuild?: boolean;
  json?: boolean;
  config?: string;
}

function section(heading: string, lines: string[]): string {
  return lines.length === 0
    ? ''
    : `${heading}\n${lines.map((line) => line.trimEnd().replace(/^/gm, '  ')).join('\n')}\n\n`;
}

function describe(report: RepairReport, dataDir: string, start: Start | undefined): string {
  const dryRun = start === undefined;
  const { problems, actions, recovered, lost, notes, faults, setAside } = report;
  if (problems.length + faults.length === 0) return `Nothing in ${dataDir} needs repair.\n`;
  const losses = lost.map((loss) => `${formatRange(loss)}: ${loss.why}`);
  return [
    section('Found:', problems),
    section(dryRun ? 'Would do:' : 'Done:', actions),
    section('Kept, beyond the catalog:', recovered.map(formatRange)),
    section('Lost:', losses.length > 0 || faults.length > 0 ? losses : ['No record is known to be lost.']),
    section('Cannot be mended:', faults.map(formatFault)),
    section('Note:', notes),
    setAside && !dryRun ? `The files that were replaced are in ${setAside}.\n` : '',
    start ? formatStart(start) : 'This was a dry run, and nothing was changed.\n',
  ].join('');
}

async function startAfter(options: BrokerOptions, configFile: string | undefined): Promise<Start> {
  const catalog = await systemPorts.openCatalog(join(options.dataDir, CATALOG_FILE));
  return startOf(catalog, { ...options, catalog: undefined }, configFile).finally(() => catalog.close());
}

export async function repair({ dryRun, takeOver, rebuild, json, ...flags }: RepairFlags): Promise<void> {
  const given = optionsFrom(flags);
  const { dataDir, archive, s3Endpoint } = given;
  const progress = new Progress();
  const onProgress = (text: string): void => progress.show(text);
  const options = { dataDir, archive, s3Endpoint, dryRun, takeOver, rebuild, onProgress };
  const report = await repairDataDir(systemPorts, options).finally(() => progress.clear());
  const start = dryRun ? undefined : await startAfter(given, flags.config);
  await show({ json }, { ...report, startCommand: start?.startCommand }, () => describe(report, dataDir, start));
  if (report.unfinished) throw new VarveError('unavailable', report.unfinished);
  if (report.faults.length > 0) {
    const rest = 'A broker starts all the same, and serves everything else.';
    throw new VarveError('damaged', `${formatCount(report.faults.length, 'fault')} cannot be mended. ${rest}`);
  }
}
