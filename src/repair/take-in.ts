// Adds to a catalog what the data directory has beyond it: first the segments, then the journal.
import { join } from 'node:path';
import { pino } from 'pino';
import type { ObjectStore } from '../offload/object-store.ts';
import { batchBaseOffset, batchEndOffset, batchSize } from '../protocol/batch.ts';
import { lapStart, readEntries } from '../storage/journal/format.ts';
import { JOURNAL_CAPACITY_BYTES, JournalFile } from '../storage/journal/journal-file.ts';
import { Cut, Sealer } from '../storage/sealer.ts';
import { SegmentFiles } from '../storage/segment/segment-files.ts';
import { SegmentIds } from '../storage/segment/segment-ids.ts';
import { segmentFolderOf } from '../storage/storage.ts';
import { DISK_BLOCK_BYTES, type Disk } from '../system/disk.ts';
import { adoptSegments, countRivals } from './adopt-segments.ts';
import { placeKey, type Intake } from './intake.ts';
import { journalItems, type Item } from './journal-entries.ts';
import { frameEnd, type JournalRemains } from './journal-frames.ts';
import { JournalSalvage } from './salvage-journal.ts';
import { findStrays, type Stray } from './stray-segments.ts';

export interface Site {
  disk: Disk;
  dataDir: string;
  workFolder: string;
  journal: JournalRemains;
  onProgress?: (text: string) => void;
}

export interface TakenIn {
  /** The files in the segment folder that the catalog does not use. */
  unusedIds: number[];
  /** Earlier uploads of the files that it took in, and that are uploaded again. */
  repeatedKeys: string[];
  /** That of the first segment which is written from the journal. */
  firstNewId: number;
  isJournalDamaged: boolean;
}

/** The topics of the whole frames, and the batches there at which one of the strays' extents starts or may fail. */
function survey(
  { ring, frames }: JournalRemains,
  from: number,
  strays: Stray[],
): { ids: Set<string>; places: Set<string> } {
  const [ids, places] = [new Set<string>(), new Set<string>()];
  const bounds = new Set(strays.flatMap(({ extents }) => extents.map((each) => placeKey(each, each.baseOffset))));
  const begun = new Set<string>();
  for (const frame of frames.filter(({ isWhole, position }) => isWhole && position >= from)) {
    for (const entry of readEntries(ring, frame)) {
      ids.add(entry.topicId);
      if (strays.length === 0) continue;
      const [place, partition] = [placeKey(entry, batchBaseOffset(ring, entry.batchAt)), placeKey(entry, 0)];
      if (bounds.has(place) || !begun.has(partition)) places.add(place);
      begun.add(partition);
    }
  }
  return { ids, places };
}

/** How many items come up to the last batch that a segment has. Seals follow the journal, so damage there costs nothing. */
async function countSealed(intake: Intake, ring: Buffer, items: Iterable<Item>): Promise<number> {
  let [count, index] = [0, 0];
  for (const item of items) {
    index++;
    if (item.state !== 'whole') continue;
    const batch = ring.subarray(item.batchAt, item.batchAt + batchSize(ring, item.batchAt));
    if (batchEndOffset(batch) <= ((await intake.partition(item, batch))?.endOffset ?? 0)) count = index;
  }
  return count;
}

/** Leaves a journal in the work folder that is closed at a position past all that the old one can have held. */
async function seal(
  { catalog, clock }: Intake,
  site: Site,
  { tail }: JournalSalvage,
  firstId: number,
  end: number,
): Promise<void> {
  const { disk, workFolder, journal } = site;
  const { clusterId } = await catalog.brokerState();
  const start = lapStart(end, JOURNAL_CAPACITY_BYTES) + 2 * JOURNAL_CAPACITY_BYTES;
  const files = new SegmentFiles(disk, segmentFolderOf(workFolder), journal.ring);
  const parts = { catalog, files, clock, logger: pino({ enabled: false }), makeRoom: () => Promise.resolve(false) };
  await catalog.updateBrokerState({ nextSegmentId: firstId });
  await new Sealer(parts, new SegmentIds(firstId)).seal(new Cut(tail.cut(start), start));
  await catalog.updateBrokerState({ journalStart: start });
  // A start gives a closed journal its capacity.
  await new JournalFile(disk, join(workFolder, 'journal'), clusterId, DISK_BLOCK_BYTES).close(start);
}

/** The journal is sealed up to `sealedTo` at least. `store` is given if the catalog has been rebuilt from it. */
export async function takeIn(intake: Intake, site: Site, sealedTo: number, store?: ObjectStore): Promise<TakenIn> {
  const { journal, onProgress } = site;
  const { header, frames, ring } = journal;
  const strays = await findStrays(intake.catalog, segmentFolderOf(site.dataDir), store);
  const end = Math.max(sealedTo, header?.startPosition ?? 0, ...frames.slice(-1).map(frameEnd));
  const start = header?.startPosition ?? frames[0]?.previousEnd ?? 0;
  // Once the ring has lapped a position, all before its oldest frame was sealed.
  const known = Math.max(sealedTo, header || sealedTo === 0 ? start : 0);
  const from = end - known > ring.length ? (frames.find(({ isWhole }) => isWhole)?.position ?? end) : known;

  // A topic is published before any segment that is numbered after one with its records.
  const { nextSegmentId } = await intake.catalog.brokerState();
  const older = store ? strays.usable.filter(({ id }) => id < nextSegmentId) : [];
  for (const id of new Set(older.flatMap(({ extents }) => extents.map(({ topicId }) => topicId))))
    await intake.topics.noteArchived(id);
  const { ids, places } = survey(journal, from, strays.usable);
  await countRivals(intake, strays.rivals);
  const adopted = await adoptSegments(intake, strays.usable, (place) => places.has(place), onProgress);
  for (const id of store ? strays.unreadableIds : []) {
    intake.isInDoubt = true;
    intake.notes.push(`The file of segment ${id} cannot be read. If it was sealed, some partitions may end early.`);
  }
  onProgress?.('Reading the journal');
  const salvage = new JournalSalvage(intake, ring);
  const isKnown = await intake.topics.knownPartitions(ids);
  const items = (): Iterable<Item> => journalItems(journal, from, isKnown);
  const sealedCount = store ? await countSealed(intake, ring, items()) : 0;
  let [index, isJournalDamaged] = [0, false];
  for (const item of items()) {
    if (index++ < sealedCount && item.state !== 'whole') continue;
    isJournalDamaged ||= item.state !== 'whole';
    await salvage.add(item);
  }
  await seal(intake, site, salvage, strays.nextId, end);
  const fromFiles = new Set(adopted.filter(({ key }) => !key).map(({ id }) => id));
  return {
    unusedIds: strays.fileIds.filter((id) => !fromFiles.has(id)),
    repeatedKeys: strays.uploads.filter(({ id }) => fromFiles.has(id)).map(({ key }) => key),
    firstNewId: strays.nextId,
    isJournalDamaged,
  };
}
