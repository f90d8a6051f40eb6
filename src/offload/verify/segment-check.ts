import pLimit, { type LimitFunction } from 'p-limit';
import type { ExpectedSegment, NamedExtent, OffsetRange } from '../../catalog/queries/verify.ts';
import { fileRange, fileSize, type ReadRange } from '../../storage/segment/segment-bytes.ts';
import { segmentPath } from '../../storage/segment/segment-files.ts';
import { isLoss } from '../../system/errors.ts';
import { asBuffer } from '../../system/memory.ts';
import type { ObjectStore } from '../object-store.ts';
import { checkCopy, type Span, type Verdict } from './copies.ts';
import type { Fault, VerifyParts } from './events.ts';

/** Leaves some of Node's four I/O threads to the journal. */
const PARALLEL_FILE_READS = 2;
const PARALLEL_GETS = 8;

export function objectRange(store: ObjectStore, key: string): ReadRange {
  return async (position, sizeBytes) => asBuffer(await store.get(key, position, sizeBytes));
}

/** For an object that a listing lacks, which may be older than the upload. One that is there is taken to be whole. */
export async function isStored(store: ObjectStore, key: string): Promise<boolean> {
  try {
    await store.get(key, 0, 1);
    return true;
  } catch (error) {
    if (!isLoss(error)) throw error;
    return error.kind === 'damaged';
  }
}

function overlaps(spans: Span[], others: Span[]): Span[] {
  return spans.flatMap((a) =>
    others.map((b) => ({
      baseOffset: Math.max(a.baseOffset, b.baseOffset),
      endOffset: Math.min(a.endOffset, b.endOffset),
    })),
  );
}

/** The offsets that all of these copies have lost, and that a consumer could still ask for. */
function lostByAll(extents: NamedExtent[], verdicts: (Verdict | undefined)[]): OffsetRange[] {
  return extents.flatMap(({ topic, partition, position, startOffset, endOffset }) =>
    verdicts
      .reduce<Span[]>(
        (spans, each) => overlaps(spans, each?.lost.get(position) ?? []),
        [{ baseOffset: startOffset, endOffset }],
      )
      .filter((span) => span.baseOffset < span.endOffset)
      .map((span) => ({ topic, partition, ...span })),
  );
}

export interface Checked {
  segment: ExpectedSegment;
  object?: Verdict;
  file?: Verdict;
}

/** Checks a segment's copies, apart from the caches that serve consumers. */
export class SegmentCheck {
  readonly #parts: VerifyParts;
  readonly #files = pLimit(PARALLEL_FILE_READS);
  readonly #objects: LimitFunction;
  /** Long lists of extents that arrive together would hold the event loop. */
  readonly #queries = pLimit(1);

  constructor(parts: VerifyParts) {
    this.#parts = parts;
    this.#objects = parts.url.startsWith('file:') ? this.#files : pLimit(PARALLEL_GETS);
  }

  /** `listedBytes` is the size of its object in a listing. */
  async check(segment: ExpectedSegment, listedBytes: number | undefined, deep: boolean): Promise<Checked> {
    const { catalog, store } = this.#parts;
    const { id, key, local, sizeBytes } = segment;
    const path = this.#path(id);
    const fileBytes = local ? await this.#files(fileSize, path) : sizeBytes;
    if (key !== null && listedBytes === undefined && (await isStored(store, key))) listedBytes = sizeBytes;
    const isFileAmiss = fileBytes === undefined ? key === null : fileBytes !== sizeBytes;
    if (!deep && !isFileAmiss && (key === null || listedBytes === sizeBytes)) return { segment };
    const extents = await this.#queries(() => catalog.extentsIn(id));
    // Beside a bad copy the other is read too, before it is called good.
    const check = (limit: LimitFunction, read: ReadRange, bytes: number | undefined): Promise<Verdict | undefined> =>
      checkCopy({ sizeBytes: bytes, read: (...range) => limit(read, ...range) }, segment, extents);
    return {
      segment,
      object: key === null ? undefined : await check(this.#objects, objectRange(store, key), listedBytes),
      file: local ? await check(this.#files, fileRange(path), fileBytes) : undefined,
    };
  }

  /** Asks the catalog again, since the segment may have been merged, deleted or evicted while it was read. */
  async confirm({ segment, object, file }: Checked): Promise<Fault[]> {
    const { catalog } = this.#parts;
    const segmentId = segment.id;
    const [[now], extents] = await Promise.all([
      catalog.liveSegments([segmentId, segmentId + 1], 1),
      catalog.extentsIn(segmentId),
    ]);
    if (!now) return [];
    const path = this.#path(segmentId);
    // Eviction removes the file before it tells the catalog, and a reader who misses it asks the archive.
    const isEvicted = !now.local || (now.key !== null && (await fileSize(path)) === undefined);
    const copies = [
      ...(segment.key === null ? [] : [{ kind: 'object', name: segment.key, verdict: object } as const]),
      ...(isEvicted || !segment.local ? [] : [{ kind: 'file', name: path, verdict: file } as const]),
    ];
    const goodCopy = copies.find(({ verdict }) => !verdict)?.name;
    const unreadable = lostByAll(
      extents,
      copies.map(({ verdict }) => verdict),
    );
    return copies.flatMap(({ kind, name, verdict }) => {
      if (!verdict) return [];
      const affected = lostByAll(extents, [verdict]);
      return [{ type: 'fault', kind, name, problem: verdict.problem, segmentId, goodCopy, affected, unreadable }];
    });
  }

  #path(id: number): string {
    return segmentPath(this.#parts.segmentFolder, id);
  }
}
