// Opens and closes the storage of one data directory.
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { BrokerState } from '../catalog/rows.ts';
import type { Cancel, Clock } from '../system/clock.ts';
import { systemDisk, type Disk } from '../system/disk.ts';
import { VarveError } from '../system/errors.ts';
import { spawnService } from '../system/worker.ts';
import { Appender } from './appender.ts';
import { Allocator } from './journal/allocator.ts';
import { FileKeeper } from './journal/file-keeper.ts';
import { FRAME_HEADER_BYTES } from './journal/format.ts';
import { JOURNAL_CAPACITY_BYTES, JournalFile, REPAIR_ADVICE, type Findings } from './journal/journal-file.ts';
import type { Journal } from './journal/journal.ts';
import { Log } from './log.ts';
import { Partitions, type EpochOf, type Leadership } from './partitions.ts';
import { solePlacement, type Node } from './placement.ts';
import { SealedReader } from './read/sealed-reader.ts';
import type { ColdStore, TierParts } from './read/tiers.ts';
import { recover } from './recovery.ts';
import { DiskRoom } from './room/disk-room.ts';
import { journalCapacityFor } from './room/sizes.ts';
import { Sealer, type SegmentWork } from './sealer.ts';
import { SegmentFiles } from './segment/segment-files.ts';
import { SegmentIds } from './segment/segment-ids.ts';
import { Topics } from './topics.ts';
import { WriteGate } from './write-gate.ts';

const SWEEP_INTERVAL_MS = 5 * 60 * 1000;

export interface StoragePorts {
  catalog: Catalog;
  coldStore: ColdStore;
  disk: Disk;
  clock: Clock;
  logger: Logger;
  /** Frees some of a full disk, if it can. */
  makeRoom: () => Promise<boolean>;
  self: Node;
  /** For a broker whose leader epochs change while it runs. */
  epochOf?: EpochOf;
}

export interface StorageSettings {
  dataDir: string;
  segmentSize: number;
  segmentAge: number;
  maxUnarchived?: number;
  journalCapacityBytes?: number;
}

export interface Storage {
  topics: Topics;
  log: Log;
  segmentFolder: string;
  segmentFiles: SegmentWork;
  segmentIds: SegmentIds;
  room: DiskRoom;
  /** Settles if the journal fails. */
  failed: Promise<Error>;
  /** Seals what it can. Whatever it cannot stays in the journal for the next start. */
  close(): Promise<void>;
}

export function segmentFolderOf(dataDir: string): string {
  return join(dataDir, 'segments');
}

/** Only the system's disk can be used from another thread. */
export function openSegmentFiles(disk: Disk, folder: string, ring: Buffer, isCache = false): SegmentWork {
  if (disk !== systemDisk) return new SegmentFiles(disk, folder, ring, isCache);
  return spawnService<SegmentWork>(new URL('segment/segment-worker.ts', import.meta.url), [folder, ring, isCache]);
}

async function prepareSegmentFolder(disk: Disk, folder: string, { journalPosition }: BrokerState): Promise<void> {
  await disk.makeFolder(folder);
  if (journalPosition === 0 && (await disk.list(folder)).length > 0) {
    throw new VarveError('damaged', `${folder} holds segments, but the catalog beside it is new. ${REPAIR_ADVICE}`);
  }
}

/** Fails if the catalog cannot be the one that the journal and the segments beside it were written with. */
export async function checkCatalogFits(disk: Disk, dataDir: string, state: BrokerState): Promise<void> {
  if ((await disk.list(dataDir)).includes('segments'))
    await prepareSegmentFolder(disk, segmentFolderOf(dataDir), state);
  await new JournalFile(disk, join(dataDir, 'journal'), state.clusterId, JOURNAL_CAPACITY_BYTES).inspect(state);
}

/** Recovery seals what the journal holds and writes to the catalog, also on a disk that is full. */
async function makeRoomToRecover(room: DiskRoom, file: JournalFile, { frames, end, problem }: Findings): Promise<void> {
  await room.open();
  const sizeBytes = frames.reduce((sum, frame) => sum + frame.sizeBytes - FRAME_HEADER_BYTES, 0);
  if (!(await room.claim(sizeBytes)) && sizeBytes === 0 && !problem) await file.shed(frames[0]?.previousEnd ?? end);
}

/** Without `leadership`, every partition is led here. */
export function openLogOn(
  ports: TierParts & { producerExpiryMs?: number },
  {
    topics,
    appender,
    placement,
    leadership,
  }: Pick<Log, 'appender' | 'placement'> & { topics: Topics; leadership?: Leadership },
): { log: Log; stopSweeping: Cancel } {
  const { catalog, clock } = ports;
  const partitions = new Partitions(
    catalog,
    clock,
    (topic, index) => placement.leaderOf(topic, index).epoch,
    leadership,
  );
  if (ports.producerExpiryMs) partitions.producerExpiryMs = ports.producerExpiryMs;
  topics.onDeleted((topic) => partitions.forget(topic));
  let cancelSweep: Cancel;
  (function sweep(steps = partitions.sweep()): void {
    cancelSweep = steps.next().done ? clock.after(SWEEP_INTERVAL_MS, sweep) : clock.after(1, () => sweep(steps));
  })();
  const log = new Log({ placement, partitions, appender, sealed: new SealedReader(ports) }, catalog, clock);
  return { log, stopSweeping: () => cancelSweep() };
}

export async function openStorage(
  ports: StoragePorts,
  settings: StorageSettings,
  state: BrokerState,
): Promise<Storage> {
  const { catalog, disk } = ports;
  const { dataDir } = settings;
  const { journalCapacityBytes = journalCapacityFor(dataDir, (await disk.space(dataDir)).totalBytes) } = settings;
  const { clusterId, leaderEpoch } = state;
  const segmentFolder = segmentFolderOf(dataDir);
  await prepareSegmentFolder(disk, segmentFolder, state);
  const file = new JournalFile(disk, join(dataDir, 'journal'), clusterId, journalCapacityBytes);
  const findings = await file.inspect(state);
  const segmentFiles = openSegmentFiles(disk, segmentFolder, file.ring);
  const closeFiles = (sealedPosition?: number): Promise<void> =>
    file.close(sealedPosition).finally(() => segmentFiles.close());

  const topics = new Topics(catalog);
  const segmentIds = new SegmentIds(state.nextSegmentId);
  const gate = new WriteGate(ports);
  const room = new DiskRoom({ ...ports, gate, evict: ports.makeRoom }, dataDir, file.ring.length);
  const sealer = new Sealer({ ...ports, files: segmentFiles, makeRoom: () => room.makeRoomToSeal() }, segmentIds);

  async function startJournal(): Promise<{ journal: Journal; allocator: Allocator }> {
    await makeRoomToRecover(room, file, findings);
    const journal = await recover({ ...ports, topics, file, sealer }, findings);
    const allocator = new Allocator(journal, await file.openAgain(), room);
    await Promise.all([allocator.grow(), room.start()]);
    return { journal, allocator };
  }

  const { journal, allocator } = await startJournal().catch(async (error: unknown) => {
    await room.stop();
    await closeFiles();
    throw error;
  });
  const keeper = new FileKeeper({ ...ports, journal, allocator, room });
  const appender = new Appender({ ...ports, journal, file: keeper, sealer, gate, room }, settings);
  const { epochOf = () => leaderEpoch } = ports;
  const placement = solePlacement(ports.self, epochOf);
  const { log, stopSweeping } = openLogOn({ ...ports, segmentFolder }, { topics, appender, placement });
  topics.beforeDrop = () => appender.sealAll();

  async function close(): Promise<void> {
    stopSweeping();
    appender.refuseWrites();
    const sealedPosition = journal.failure ? undefined : await appender.sealAll().catch(() => undefined);
    await appender.stop();
    await room.stop();
    await closeFiles(sealedPosition);
  }

  return { topics, log, segmentFolder, segmentFiles, segmentIds, room, failed: journal.failed.promise, close };
}
