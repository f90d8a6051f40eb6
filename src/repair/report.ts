// What a repair has found, kept and lost.
import type { OffsetRange } from '../catalog/queries/verify.ts';
import type { Fault } from '../offload/verify/events.ts';

export interface Loss extends OffsetRange {
  why: string;
}

export interface RepairReport {
  /** What was wrong with the journal and the catalog. */
  problems: string[];
  /** What was done about it. */
  actions: string[];
  /** The offsets that it added to the catalog. */
  recovered: OffsetRange[];
  lost: Loss[];
  /** What may be lost beyond that, and what a person has to see to. */
  notes: string[];
  /** What is still wrong afterwards. */
  faults: Fault[];
  /** The folder that holds the files which were replaced. */
  setAside?: string;
  /** Why it has to be run again. */
  unfinished?: string;
}

export function emptyReport(): RepairReport {
  return { problems: [], actions: [], recovered: [], lost: [], notes: [], faults: [] };
}

/** Gathers ranges, and joins those of a partition that touch and have the same reason. */
export class Ranges<Range extends OffsetRange & { why?: string }> {
  readonly #byPartition = new Map<string, Range[]>();

  get all(): Range[] {
    const ranges = [...this.#byPartition.values()].flat();
    return ranges.sort((a, b) => a.topic.localeCompare(b.topic) || a.partition - b.partition);
  }

  add(range: Range): void {
    const key = `${range.topic} ${range.partition}`;
    const ranges = this.#byPartition.get(key) ?? [];
    const last = ranges.at(-1);
    if (last?.endOffset === range.baseOffset && last.why === range.why) last.endOffset = range.endOffset;
    else ranges.push({ ...range });
    this.#byPartition.set(key, ranges);
  }
}
