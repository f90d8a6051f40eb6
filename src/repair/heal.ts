// Mends the archive from the data directory, and the local segments from the archive.
import { rename } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { pino } from 'pino';
import { ArchiveGuard } from '../offload/archive-guard.ts';
import type { ChosenArchive } from '../offload/archive-location.ts';
import { storedSize } from '../offload/object-store.ts';
import { Uploader } from '../offload/uploader.ts';
import type { Fault, VerifyParts } from '../offload/verify/events.ts';
import { isStored, objectRange } from '../offload/verify/segment-check.ts';
import { verify } from '../offload/verify/verify.ts';
import { isInternalTopic } from '../storage/internal-topics.ts';
import { SegmentFiles } from '../storage/segment/segment-files.ts';
import type { Clock } from '../system/clock.ts';
import type { Disk } from '../system/disk.ts';
import { isFailure } from '../system/errors.ts';
import { writeSynced } from './files.ts';
import { giveUpLostState } from './give-up-state.ts';
import type { RepairReport } from './report.ts';

const PIECE_BYTES = 4 * 1024 * 1024;

export interface HealParts extends VerifyParts {
  archive: ChosenArchive;
  disk: Disk;
  clock: Clock;
  /** Where damaged copies go. */
  asideFolder: string;
  onProgress?: (text: string) => void;
}

export interface HealChoices {
  dryRun?: boolean;
  /** False where a manifest might stop the broker of which this directory is a copy. */
  mayPublish: boolean;
  /** Whether the journal holds nothing, so that the archive can be left as a clean stop leaves it. */
  isAllSealed: boolean;
  needsCheckpoint?: boolean;
  beforeId?: number;
}

/** Lets a checkpoint follow a newest manifest that is lost. */
class HealingGuard extends ArchiveGuard {
  override check(): Promise<void> {
    return super.check().catch((error: unknown) => {
      if (!isFailure(error, 'missing')) throw error;
    });
  }
}

async function* piecesOf({ store }: HealParts, key: string): AsyncGenerator<Buffer> {
  const sizeBytes = (await storedSize(store, key)) ?? 0;
  for (let at = 0; at < sizeBytes; at += PIECE_BYTES)
    yield objectRange(store, key)(at, Math.min(PIECE_BYTES, sizeBytes - at));
}

/** The key stays, so no manifest changes. The object gets the very bytes that it was first written with. */
async function uploadAgain(
  parts: HealParts,
  key: string,
  id: number,
  path: string,
  report: RepairReport,
): Promise<void> {
  const { catalog, store, disk, asideFolder } = parts;
  if (await isStored(store, key)) {
    const aside = join((report.setAside = asideFolder), 'archive', key);
    await disk.makeFolder(dirname(aside));
    await writeSynced(aside, piecesOf(parts, key));
  }
  await store.delete([key]);
  await store.putFile(key, path);
  // Eviction pins what the archive has lost.
  if (!(await catalog.extentsIn(id)).some(({ topic }) => isInternalTopic(topic)))
    await catalog.markSegment(id, { pinned: 0 });
}

async function dropFile(
  { catalog, disk, asideFolder }: HealParts,
  path: string,
  id: number,
  report: RepairReport,
): Promise<void> {
  const folder = join((report.setAside = asideFolder), 'segments');
  await disk.makeFolder(folder);
  await rename(path, join(folder, basename(path)));
  await catalog.finishEviction([id]);
}

async function writeCheckpoint(parts: HealParts, isAllSealed: boolean): Promise<void> {
  const { catalog, disk, clock, archive, segmentFolder } = parts;
  const storage = { segmentFolder, segmentFiles: new SegmentFiles(disk, segmentFolder, new Uint8Array()) };
  const guard = new HealingGuard(parts, archive);
  const uploader = new Uploader({ ...parts, storage, guard, logger: pino({ enabled: false }) }, true);
  await catalog.logCheckpoint(clock.now());
  if (isAllSealed && (await catalog.brokerState()).restore !== 'unclean') await catalog.logRun('stopped');
  while ((await uploader.uploadSegments()) || (await uploader.publishManifest()))
    parts.onProgress?.('Writing a checkpoint');
}

/** Each step is safe by itself, so it works on the files in place. What it cannot mend stays in `report.faults`. */
export async function heal(parts: HealParts, choices: HealChoices, report: RepairReport): Promise<void> {
  const { dryRun, mayPublish, beforeId } = choices;
  const manifestFaults: Fault[] = [];
  for await (const event of verify(parts, { deep: 'local', beforeId })) {
    if (event.type === 'progress') parts.onProgress?.(`Checked ${event.segments} of ${event.totalSegments} segments`);
    if (event.type !== 'fault') continue;
    const { kind, name, problem, goodCopy, segmentId } = event;
    if (kind === 'manifest' || !goodCopy) {
      (kind === 'manifest' ? manifestFaults : report.faults).push(event);
      continue;
    }
    report.problems.push(`${name}: ${problem}`);
    report.actions.push(
      kind === 'object' ? `Upload ${name} again from ${goodCopy}.` : `Set ${name} aside, and read ${goodCopy} instead.`,
    );
    if (dryRun) continue;
    await (kind === 'object'
      ? uploadAgain(parts, name, segmentId!, goodCopy, report)
      : dropFile(parts, name, segmentId!, report));
  }
  await giveUpLostState(parts.catalog, report, dryRun);
  if (manifestFaults.length === 0 && !choices.needsCheckpoint) return;
  if (!mayPublish) {
    for (const fault of manifestFaults) report.faults.push(fault);
    report.notes.push(
      'A checkpoint would mend the manifests, but this directory is a copy from a broker that did not stop cleanly. ' +
        'If that broker is gone for good, repair again with --take-over.',
    );
    return;
  }
  for (const { name, problem } of manifestFaults) report.problems.push(`${name}: ${problem}`);
  report.actions.push('Write a checkpoint, so that a restore needs none of the earlier manifests.');
  if (!dryRun) await writeCheckpoint(parts, choices.isAllSealed);
}
