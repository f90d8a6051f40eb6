import type { ExtentKey, HeldExtent, Sources } from '../../catalog/queries/merge.ts';
import type { Topic } from '../../storage/topics.ts';
import { groupBy } from '../../system/group-by.ts';
import type { Drafts, Purpose } from './drafts.ts';
import { groupsOf, mergeSpans, shelfOf, type MergeSpan } from './merge-policy.ts';
import type { RewriteParts } from './parts.ts';
import { blocksOf, pack, storedBytes, type Piece } from './piece.ts';
import type { Faults, SourceReader } from './source-reader.ts';

const EXTENTS_PER_PAGE = 4096;
/** These bound a swap, during which the catalog does nothing else. */
const MAX_READ_EXTENTS = 16 * EXTENTS_PER_PAGE;
const MAX_WRITTEN_EXTENTS = 2 * EXTENTS_PER_PAGE;
/** What is read into memory at once, in large extents: 30 MiB. */
const LOAD_SIZE = 7.5;
const LOADS_PER_STEP = 2;

/** A walk through some segments' extents, by partition and offset. */
export interface Merge extends Sources {
  /** Reclaiming takes large extents too. */
  takesAll: boolean;
  newLevel: number;
  /** All before this is done. */
  after: ExtentKey;
}

export interface StepTools {
  parts: RewriteParts;
  drafts: Drafts;
  reader: SourceReader;
  largeBytes: number;
  /** How long a segment may keep its holes. */
  holesMs: number;
}

export type Progress = 'more' | 'done' | 'no room';

/** Writes about one segment's worth of a merge, and swaps it in. */
export class MergeStep {
  readonly #tools: StepTools;
  readonly #merge: Merge;
  readonly #topics = new Map<string, Topic | undefined>();
  readonly #loadBytes: number;
  /** The segments whose damage has been logged. */
  readonly #reported = new Set<number>();

  constructor(tools: StepTools, merge: Merge) {
    this.#tools = tools;
    this.#merge = merge;
    this.#loadBytes = LOAD_SIZE * tools.largeBytes;
  }

  async run(): Promise<Progress> {
    const { parts, drafts } = this.#tools;
    const left = { loads: LOADS_PER_STEP, reads: MAX_READ_EXTENTS, writes: MAX_WRITTEN_EXTENTS };
    let { after } = this.#merge;
    let progress: Progress = 'more';
    while (progress === 'more' && left.loads >= 0.5 && left.reads > 0 && left.writes > 0) {
      const page = await parts.catalog.extentsHeldBy(this.#merge.ids, after, EXTENTS_PER_PAGE);
      const isLast = page.length < EXTENTS_PER_PAGE;
      const spans = await this.#spansOf(page);
      // The last span may go on in the next page.
      const whole = isLast || spans.length < 2 ? spans : spans.slice(0, -1);
      const taken = await this.#fitting(groupsOf(whole, this.#loadBytes).slice(0, Math.round(left.loads)).flat());
      if (taken.length === 0 && spans.length > 0) {
        progress = 'no room';
        break;
      }
      for (const load of groupsOf(taken, this.#loadBytes)) {
        await (load[0]!.sizeBytes > this.#loadBytes ? this.#stream(load[0]!) : this.#copy(load));
      }
      if (isLast && taken.length === spans.length) progress = 'done';
      after = (taken.length === spans.length ? page : taken.at(-1)!.extents).at(-1) ?? after;
      left.loads -= sum(taken) / this.#loadBytes;
      left.reads -= page.length;
      left.writes -= taken.length;
    }
    await drafts.commit();
    const hasMoved = this.#merge.after !== after;
    this.#merge.after = after;
    return progress === 'no room' && hasMoved ? 'more' : progress;
  }

  async #spansOf(page: HeldExtent[]): Promise<MergeSpan[]> {
    const { parts, largeBytes } = this.#tools;
    const wanted = page.filter(({ sizeBytes }) => this.#merge.takesAll || sizeBytes < largeBytes);
    const unknown = [...new Set(wanted.map(({ topicId }) => topicId))].filter((id) => !this.#topics.has(id));
    await Promise.all(unknown.map(async (id) => this.#topics.set(id, await parts.storage.topics.byId(id))));
    return mergeSpans(wanted, this.#topics, largeBytes);
  }

  /** The first of these that the disk has room for. */
  async #fitting(spans: MergeSpan[]): Promise<MergeSpan[]> {
    const { room } = this.#tools.parts.storage;
    if (spans.length === 0 || (await room.hasRoomFor(sum(spans), { frees: this.#merge.takesAll }))) return spans;
    return this.#fitting(spans.slice(0, spans.length >> 1));
  }

  /** Every block is checked before any is written, so a damaged extent stays behind and parts its neighbours. */
  async #copy(planned: MergeSpan[]): Promise<void> {
    const { drafts, reader, largeBytes } = this.#tools;
    const pieces = new Map<HeldExtent, Piece>();
    for (const extent of planned.flatMap(({ extents }) => extents)) {
      pieces.set(extent, { extent, position: extent.position, sizeBytes: storedBytes(extent), at: 0 });
    }
    const faults = await reader.load([...pieces.values()], drafts.compactor);
    await this.#report(faults);
    const good = (): HeldExtent[] => [...pieces].filter(([, piece]) => !faults.has(piece)).map(([extent]) => extent);
    const sound = faults.size > 0 ? mergeSpans(good(), this.#topics, largeBytes) : planned;
    const shelves = groupBy(sound, (span) => this.#purposeOf(span).shelf);
    for (const spans of shelves.values()) {
      const segmentId = await drafts.segmentFor(this.#purposeOf(spans[0]!), spans);
      const packed = pack(spans.flatMap(({ extents }) => extents).map((each) => pieces.get(each)!));
      const runs = spans.map(({ baseOffset, extents }) => ({ baseOffset, pieceCount: extents.length }));
      await drafts.compactor.copyRuns(segmentId, reader.memory, packed, runs);
    }
  }

  /** An extent that does not fit in memory gets a segment of its own, which is given up if it proves damaged. */
  async #stream(span: MergeSpan): Promise<void> {
    const { drafts, reader } = this.#tools;
    const { compactor } = drafts;
    const extent = span.extents[0]!;
    const loads = async (piece: Piece): Promise<boolean> => this.#report(await reader.load([piece], compactor));
    const index: Piece = { extent, position: extent.indexPosition, sizeBytes: extent.indexBytes, at: 0 };
    if (extent.indexBytes > 0 && !(await loads(index))) return;
    const groups = groupsOf(blocksOf(reader.memory, index), this.#loadBytes);
    await drafts.commit();
    await compactor.startExtent(await drafts.segmentFor(this.#purposeOf(span), [span]), extent, span.baseOffset);
    for (const blocks of groups) {
      const piece = { extent, position: blocks[0]!.position, sizeBytes: sum(blocks), at: 0, blocks };
      if (!(await loads(piece))) return drafts.discard();
      await compactor.copyPiece(reader.memory, piece);
    }
    await compactor.endExtent(span.endOffset);
    await drafts.commit();
  }

  #purposeOf(span: MergeSpan): Purpose {
    const { newLevel, run } = this.#merge;
    const shelf = shelfOf(span, this.#tools.parts.clock.now(), this.#tools.holesMs);
    return { kind: 'merge', shelf, pinned: span.topic.internal, level: newLevel, run };
  }

  /** Returns whether there was nothing to report. */
  async #report(faults: Faults): Promise<boolean> {
    const { catalog, logger } = this.#tools.parts;
    for (const [{ extent }, fault] of faults) {
      const topic = this.#topics.get(extent.topicId)!;
      if (this.#reported.has(extent.segmentId)) continue;
      // It may have been deleted meanwhile, and its object with it.
      const [current] = await catalog.extentsFrom(extent, { offset: extent.endOffset - 1 }, 1);
      if (current?.segmentId !== extent.segmentId) continue;
      this.#reported.add(extent.segmentId);
      this.#tools.parts.tally?.damage.add('merge');
      const what = `Offsets ${extent.baseOffset} to ${extent.endOffset - 1} of ${topic.name}-${extent.partition}`;
      logger.error(
        `${what} cannot be read, so they stay in ${extent.key}. ${fault} "varve verify --deep" lists all that is damaged`,
      );
    }
    return faults.size === 0;
  }
}

function sum(items: { sizeBytes: number }[]): number {
  return items.reduce((total, { sizeBytes }) => total + sizeBytes, 0);
}
