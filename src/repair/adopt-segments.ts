// Takes in the segments whose seals the catalog has lost. An extent counts only where its partition's log ends, so a
// leftover of a rewrite or of a repeated seal adds nothing, and one that comes first is as good as the original.
import type { Extent, Seal } from '../catalog/rows.ts';
import { BATCH_HEADER_BYTES, batchBaseOffset, batchEndOffset } from '../protocol/batch.ts';
import { batchLeaderEpoch, batchProducerId } from '../protocol/batch.ts';
import { isControl } from '../protocol/control-batch.ts';
import type { Partition } from '../storage/partition.ts';
import { inspectExtent, type Damage } from '../storage/segment/inspect.ts';
import { SegmentBytes } from '../storage/segment/segment-bytes.ts';
import { SEGMENT_LOST, OUSTED, placeKey, type Intake } from './intake.ts';
import type { Stray } from './stray-segments.ts';

type Adopted = Required<Pick<Seal, 'extents' | 'producers' | 'aborted' | 'epochs'>>;

interface Contents {
  /** Its first batch, and then the headers that bear on producers and epochs. A marker is whole. */
  batches: Buffer[];
  damages: Damage[];
}

async function contentsOf(bytes: SegmentBytes, extent: Extent): Promise<Contents> {
  const batches: Buffer[] = [];
  const damages = await inspectExtent(bytes, extent, (some) => {
    for (const batch of some) {
      const last = batches.at(-1);
      if (last && batchProducerId(batch) < 0 && batchLeaderEpoch(batch) === batchLeaderEpoch(last)) continue;
      batches.push(Buffer.from(!last || isControl(batch) ? batch : batch.subarray(0, BATCH_HEADER_BYTES)));
    }
  });
  return { batches, damages };
}

function take(intake: Intake, partition: Partition, extent: Extent, contents: Contents, seal: Adopted): void {
  const { id, endOffset } = partition;
  const gaps = contents.damages.map((each) => ({ ...each, why: `segment ${extent.segmentId} is damaged` }));
  const holes = [{ baseOffset: endOffset, endOffset: extent.baseOffset, why: SEGMENT_LOST }, ...gaps];
  let keptFrom = extent.baseOffset;
  function passHoles(upTo: number): void {
    for (let hole; (hole = holes[0]) && hole.endOffset <= upTo; holes.shift()) {
      if (hole.baseOffset > keptFrom) intake.keep(partition, keptFrom, hole.baseOffset);
      keptFrom = hole.endOffset;
      seal.aborted.push(...intake.skip(partition, hole.baseOffset, hole.endOffset, hole.why));
    }
  }
  for (const batch of contents.batches) {
    const [startOffset, epoch] = [batchBaseOffset(batch), batchLeaderEpoch(batch)];
    passHoles(startOffset);
    intake.see(batch);
    if (epoch > partition.writtenEpoch) {
      partition.epochStarts.push({ ...id, epoch, startOffset });
      seal.epochs.push({ ...id, epoch, startOffset });
    }
    const aborted = batchProducerId(batch) >= 0 && partition.producers.apply(batch, 0, intake.clock.now());
    if (aborted) seal.aborted.push(aborted);
    partition.knownProducers?.settle(batchEndOffset(batch));
  }
  passHoles(Infinity);
  if (keptFrom < extent.endOffset) intake.keep(partition, keptFrom, extent.endOffset);
  partition.endOffset = extent.endOffset;
  seal.extents.push(extent);
  for (const producer of partition.knownProducers?.takeChanged() ?? []) seal.producers.push(producer);
}

/** `isSupplied` tells whether a later segment or the journal has this place. Returns whether any of it was taken. */
async function adopt(intake: Intake, stray: Stray, isSupplied: (place: string) => boolean): Promise<boolean> {
  const { id, key, sizeBytes } = stray;
  const bytes = new SegmentBytes(stray.read, sizeBytes);
  const seal: Adopted = { extents: [], producers: [], aborted: [], epochs: [] };
  let pinned = false;
  for (const extent of stray.extents) {
    const contents = await contentsOf(bytes, extent);
    const [first] = contents.batches;
    const partition = await intake.partition(extent, first);
    if (partition && first && !key)
      intake.loseIfReplaced(partition, contents.batches.at(-1)!, extent.baseOffset, extent.endOffset);
    if (!partition || extent.endOffset <= partition.endOffset) continue;
    const { endOffset, topic } = partition;
    const isExact = extent.baseOffset === endOffset && contents.damages.length === 0;
    if (!isExact && isSupplied(placeKey(extent, endOffset))) continue;
    if (first && intake.isOusted(first)) {
      if (!key) intake.lose(partition, Math.max(endOffset, extent.baseOffset), extent.endOffset, OUSTED);
    } else if (extent.baseOffset < endOffset) {
      intake.lose(partition, endOffset, extent.endOffset, `segment ${id} has them only with earlier ones`);
    } else if (!isExact && topic.internal) {
      // A coordinator could not load a log with a hole.
      intake.lose(partition, endOffset, extent.endOffset, 'some of them are damaged or missing');
    } else {
      take(intake, partition, extent, contents, seal);
      pinned = topic.internal;
    }
  }
  if (seal.extents.length === 0) return false;
  await intake.catalog.adoptSeal({
    ...seal,
    segments: [{ id, key, sizeBytes, pinned, writtenAtMs: intake.clock.now() }],
  });
  if (key) await intake.catalog.finishEviction([id]);
  return true;
}

/** The catalog has other segments under these files' ids, so they can only be counted. */
export async function countRivals(intake: Intake, rivals: Stray[]): Promise<void> {
  for (const { read, sizeBytes, extents } of rivals) {
    const bytes = new SegmentBytes(read, sizeBytes);
    for (const extent of extents) {
      const last = (await contentsOf(bytes, extent)).batches.at(-1);
      const partition = last && intake.isOusted(last) ? await intake.partition(extent, last) : undefined;
      if (!partition) continue;
      intake.loseIfReplaced(partition, last!, extent.baseOffset, extent.endOffset);
      intake.lose(partition, Math.max(partition.endOffset, extent.baseOffset), extent.endOffset, OUSTED);
    }
  }
}

/** `inJournal` has the place of each partition's batches there. Returns those that were taken in. */
export async function adoptSegments(
  intake: Intake,
  strays: Stray[],
  inJournal: (place: string) => boolean,
  onProgress?: (text: string) => void,
): Promise<Stray[]> {
  const lastHolder = new Map<string, number>();
  for (const { id, extents } of strays) for (const each of extents) lastHolder.set(placeKey(each, each.baseOffset), id);
  const adopted: Stray[] = [];
  for (const [index, stray] of strays.entries()) {
    onProgress?.(`Reading ${index + 1} of ${strays.length} segments that the catalog lacks`);
    const isSupplied = (place: string): boolean => (lastHolder.get(place) ?? 0) > stray.id || inJournal(place);
    if (await adopt(intake, stray, isSupplied)) adopted.push(stray);
  }
  return adopted;
}
