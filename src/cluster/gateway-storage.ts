// Opens the storage of one term. Its journal is in the catalog, and its disk is only a cache.
import { join } from 'node:path';
import type { Logger } from 'pino';
import type { Catalog } from '../catalog/catalog.ts';
import type { ObjectStore } from '../offload/object-store.ts';
import { Appender, type AppendSettings } from '../storage/appender.ts';
import { JOURNAL_CAPACITY_BYTES } from '../storage/journal/journal-file.ts';
import { Journal } from '../storage/journal/journal.ts';
import { DiskRoom } from '../storage/room/disk-room.ts';
import { SegmentIds } from '../storage/segment/segment-ids.ts';
import { openLogOn, openSegmentFiles, segmentFolderOf, type Storage } from '../storage/storage.ts';
import { Topics } from '../storage/topics.ts';
import { WriteGate } from '../storage/write-gate.ts';
import type { Clock } from '../system/clock.ts';
import { alignedMemory, DISK_BLOCK_BYTES, zeros, type Disk } from '../system/disk.ts';
import { VarveError } from '../system/errors.ts';
import { gatewaySealer } from './gateway-sealer.ts';
import { idDrawer } from './id-drawer.ts';
import { Fenced, JournalRows } from './journal-rows.ts';
import type { SegmentCache } from './segment-cache.ts';
import type { SlotPlacement } from './slot-placement.ts';

/** Bounds what a takeover has to read and a hand-over has to upload. */
const MAX_SEGMENT_BYTES = 16 * 1024 * 1024;

export interface GatewayStorageParts {
  catalog: Catalog;
  flushLane: Catalog;
  store: ObjectStore;
  cache: SegmentCache;
  placement: SlotPlacement;
  disk: Disk;
  clock: Clock;
  logger: Logger;
  journalCapacityBytes?: number;
  largeFlushBytes?: number;
}

export interface GatewayStorage extends Storage {
  /** Fails every write that is not confirmed, and all after. */
  fence(): void;
  /** Fails unless the disk would take a segment. A cache's folder that has been removed is made again. */
  checkDisk(): Promise<void>;
}

export async function openGatewayStorage(
  parts: GatewayStorageParts,
  folder: string,
  settings: AppendSettings & { lease: number },
): Promise<GatewayStorage> {
  const { catalog, cache, placement, disk, journalCapacityBytes = JOURNAL_CAPACITY_BYTES } = parts;
  const { epoch } = placement;
  const segmentFolder = segmentFolderOf(folder);
  await cache.clear();
  const ring = alignedMemory(journalCapacityBytes);
  const gate = new WriteGate(parts);
  const room = new DiskRoom({ ...parts, gate, evict: () => cache.makeRoom() }, folder, ring.length);
  await room.open();
  await room.start();

  const segmentFiles = openSegmentFiles(disk, segmentFolder, ring, true);
  const segmentIds = new SegmentIds(0, idDrawer(catalog, parts.clock));
  const sealer = gatewaySealer({ ...parts, segmentFolder, segmentIds }, epoch, segmentFiles);
  const rows = new JournalRows({ ...parts, lane: parts.flushLane }, epoch, settings.lease);
  const journal = new Journal(rows, ring, { salt: epoch, startPosition: 0 });
  const segmentSize = Math.min(settings.segmentSize, MAX_SEGMENT_BYTES);
  const appender = new Appender({ ...parts, journal, sealer, gate, room }, { ...settings, segmentSize });
  rows.attach(journal, appender);
  const topics = new Topics(catalog);
  const reading = { ...parts, coldStore: parts.store, segmentFolder };
  const { log, stopSweeping } = openLogOn(reading, { topics, appender, placement, leadership: placement });
  placement.onChanged(() => log.partitions.review());
  const fence = (): void => journal.fail(new Fenced());

  async function checkDisk(): Promise<void> {
    await disk.makeFolder(segmentFolder);
    if (await room.isFull()) throw new VarveError('unavailable', room.explain());
    const path = join(folder, 'probe');
    await disk.remove(path);
    const file = await disk.open(path, 'new');
    await file.write(zeros(DISK_BLOCK_BYTES), 0).finally(() => file.close());
  }

  async function close(): Promise<void> {
    stopSweeping();
    fence();
    await Promise.all([appender.stop(), room.stop()]);
    await sealer.idle();
    await segmentFiles.close();
    await cache.clear();
  }

  const failed = journal.failed.promise;
  return { topics, log, segmentFolder, segmentFiles, segmentIds, room, failed, fence, checkDisk, close };
}
