import { SETTLED } from '../../catalog/plain.ts';
import type { Sources } from '../../catalog/queries/merge.ts';
import type { ColdStore } from '../../storage/read/tiers.ts';
import type { Drafts } from './drafts.ts';
import { MergeStep, type Merge } from './merge-step.ts';
import { Pace } from './pace.ts';
import type { MergeLimits, RewriteParts, RewriteSettings } from './parts.ts';
import { SourceReader } from './source-reader.ts';

const MINUTE_MS = 60_000;
const LIMITS = { largeBytes: 4 * 1024 * 1024, maxRuns: 32, minRuns: 4 };
/** For each level, in units of the first: ten minutes, six hours, a week and half a year. A byte passes each once. */
const WAITS = [1, 36, 1008, 26_280];
/** The rest of a mostly dead segment often follows by itself within this time. */
const MOSTLY_DEAD_MS = 5 * MINUTE_MS;
/** What could not be read is left alone for at least this long. */
const REST_MS = 60 * MINUTE_MS;

/** One kind of work, with the merge that it has under way. */
interface Lane {
  find(nowMs: number): Promise<Sources | undefined>;
  /** Nothing for reclaiming, which keeps the level. */
  newLevel?: number;
  isUrgent?: boolean;
  merge?: Merge;
}

/**
 * Merges small extents by level, and empties segments that have holes. The catalog holds all that it needs to go on
 * after a restart or a restore: a merge that was cut short is found again, less what it had moved.
 */
export class Merger {
  readonly #parts: RewriteParts;
  readonly #limits: MergeLimits;
  /** Half of `--reclaim-within`, which leaves the other half for the work. */
  readonly #holesMs: number;
  readonly #reader: SourceReader;
  readonly #pace: Pace;
  /** In the order of their claims. */
  readonly #lanes: Lane[];

  constructor(parts: RewriteParts, coldStore: ColdStore, settings: RewriteSettings, signal: AbortSignal) {
    const { catalog } = (this.#parts = parts);
    const waitMs = 10 * Math.min(Math.max(settings.segmentAge, 1000), MINUTE_MS);
    const limits = (this.#limits = { ...LIMITS, waitMs, ...parts.mergeLimits });
    this.#holesMs = settings.reclaimWithin / 2;
    this.#reader = new SourceReader(parts, coldStore, signal);
    this.#pace = new Pace(parts);
    const reclaim = (ageMs: number, isMostlyDead: boolean): Lane => ({
      find: (nowMs) => catalog.segmentsToReclaim({ holedByMs: nowMs - ageMs, isMostlyDead, limit: limits.maxRuns }),
      isUrgent: !isMostlyDead,
    });
    const rule = { maxRuns: limits.maxRuns, minRuns: limits.minRuns, settledBytes: limits.largeBytes / 4 };
    const levels = WAITS.map((wait, level) => ({
      find: (nowMs: number) => catalog.segmentsToMerge(level, { ...rule, writtenByMs: nowMs - wait * limits.waitMs }),
      newLevel: level + 1 < WAITS.length ? level + 1 : SETTLED,
    }));
    this.#lanes = [reclaim(this.#holesMs, false), ...levels, reclaim(MOSTLY_DEAD_MS, true)];
  }

  /** How long it leaves the machine to producers before its next step. */
  get pauseMs(): number {
    return this.#pace.pauseMs;
  }

  /** Returns whether it found work. */
  async step(drafts: Drafts): Promise<boolean> {
    const { catalog, clock } = this.#parts;
    const tools = { parts: this.#parts, drafts, reader: this.#reader, largeBytes: this.#limits.largeBytes };
    const endStep = this.#pace.startStep();
    for (const lane of this.#lanes) {
      const merge = (lane.merge ??= await this.#find(lane));
      const progress = merge && (await new MergeStep({ ...tools, holesMs: this.#holesMs }, merge).run());
      if (!merge || progress === 'no room') continue;
      if (progress === 'done') {
        await (merge.takesAll
          ? catalog.postponeReclaim(merge.ids, clock.now() + REST_MS)
          : catalog.settleSegments(merge.ids));
        lane.merge = undefined;
      }
      endStep(lane.isUrgent);
      return true;
    }
    return false;
  }

  async #find(lane: Lane): Promise<Merge | undefined> {
    const sources = await lane.find(this.#parts.clock.now());
    if (!sources) return undefined;
    const after = { topicId: '', partition: 0, endOffset: 0 };
    return { ...sources, takesAll: lane.newLevel === undefined, newLevel: lane.newLevel ?? sources.level, after };
  }
}
