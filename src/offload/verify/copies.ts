// Checks one copy of a segment against the catalog's extents.
import type { Extent } from '../../catalog/rows.ts';
import type { ExpectedSegment, NamedExtent } from '../../catalog/queries/verify.ts';
import { readDirectory } from '../../storage/segment/format.ts';
import { inspectExtent, type Damage } from '../../storage/segment/inspect.ts';
import { SegmentBytes, type ReadRange } from '../../storage/segment/segment-bytes.ts';
import { isFailure, systemCode } from '../../system/errors.ts';
import { formatCount } from '../../system/format.ts';

export type Span = Pick<Damage, 'baseOffset' | 'endOffset'>;

export interface Copy {
  /** Nothing if it is missing. */
  sizeBytes: number | undefined;
  read: ReadRange;
}

export interface Verdict {
  problem: string;
  /** By the position of their extent. */
  lost: Map<number, Span[]>;
}

const FIELDS = ['topicId', 'partition', 'baseOffset', 'endOffset', 'sizeBytes', 'indexPosition', 'indexBytes'] as const;

export function isSameExtent(a: Extent, b: Extent | undefined): boolean {
  return FIELDS.every((field) => a[field] === b?.[field]);
}

function wholly(problem: string, extents: Extent[]): Verdict {
  return { problem, lost: new Map(extents.map((extent) => [extent.position, [extent]])) };
}

async function readThrough(
  bytes: SegmentBytes,
  id: number,
  extents: Extent[],
  problems: string[],
): Promise<Verdict['lost']> {
  const directory = await readDirectory(bytes.peek, id, bytes.sizeBytes).catch((error: unknown) => {
    if (!isFailure(error, 'damaged')) throw error;
    if (problems.length === 0) problems.push(error.message);
  });
  // The directory also has the extents that nothing needs any more.
  const all = new Map((directory ?? []).map((extent) => [extent.position, extent]));
  if (directory && !extents.every((extent) => isSameExtent(extent, all.get(extent.position)))) {
    problems.push('Its directory differs from the catalog.');
    all.clear();
  }
  for (const extent of extents) all.set(extent.position, extent);
  const lost: Verdict['lost'] = new Map();
  for (const extent of all.values()) {
    const damages = await inspectExtent(bytes, extent);
    for (const { problem } of damages) problems.push(problem);
    if (damages.length > 0) lost.set(extent.position, damages);
  }
  return lost;
}

/** Reads all of it, also at the wrong size, to learn what is left. Nothing if it is sound. */
export async function checkCopy(
  { sizeBytes, read }: Copy,
  segment: ExpectedSegment,
  extents: NamedExtent[],
): Promise<Verdict | undefined> {
  const missing = 'It is missing.';
  if (sizeBytes === undefined) return wholly(missing, extents);
  const isWrongSize = sizeBytes !== segment.sizeBytes;
  const problems = isWrongSize
    ? [`It has ${formatCount(sizeBytes, 'byte')}, and not ${segment.sizeBytes.toLocaleString('en-US')}.`]
    : [];
  try {
    const lost = await readThrough(new SegmentBytes(read, sizeBytes), segment.id, extents, problems);
    if (problems.length === 0) return undefined;
    const more =
      problems.length > 1 && !isWrongSize ? ` It is damaged in ${formatCount(problems.length, 'place')}.` : '';
    return { problem: problems[0]! + more, lost };
  } catch (error) {
    if (isFailure(error, 'missing') || systemCode(error) === 'ENOENT') return wholly(missing, extents);
    throw error;
  }
}
