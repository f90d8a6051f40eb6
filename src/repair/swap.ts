import { join } from 'node:path';
import { CATALOG_FILE } from '../catalog/catalog.ts';
import { REPAIR_FOLDER } from '../storage/repair-folder.ts';
import { segmentPath } from '../storage/segment/segment-files.ts';
import { CATALOG_FILES } from './examine.ts';
import { namesIn, writeSynced } from './files.ts';
import type { RepairReport } from './report.ts';
import { type Plan } from './work-folder.ts';

const REPORT_FILE = 'report.json';
const SWAPPED = [...CATALOG_FILES, `${CATALOG_FILE}-shm`, 'journal'];

async function swappedIn(folder: string): Promise<string[]> {
  return (await namesIn(folder)).filter((name) => SWAPPED.includes(name));
}

/** The old files and the unused segments go to the folder `aside`, and then the new files take their places. */
export async function planSwap(
  dataDir: string,
  aside: string,
  unusedIds: number[],
  report: RepairReport,
): Promise<Plan> {
  const work = join(dataDir, REPAIR_FOLDER);
  const written = (await namesIn(join(work, 'segments'))).map((name) => join('segments', name));
  const outgoing = [...(await swappedIn(dataDir)), ...unusedIds.map((id) => segmentPath('segments', id))];
  const incoming = [...written, ...(await swappedIn(work))];
  report.setAside = join(dataDir, aside);
  // The list of losses must outlast a repair that ends before it has printed it.
  await writeSynced(join(work, REPORT_FILE), JSON.stringify(report, null, 2));
  const moves: Plan['moves'] = [
    ...outgoing.map((path): [string, string] => [path, join(aside, path)]),
    ...incoming.map((path): [string, string] => [join(REPAIR_FOLDER, path), path]),
    [join(REPAIR_FOLDER, REPORT_FILE), join(aside, REPORT_FILE)],
  ];
  return { moves, report };
}
