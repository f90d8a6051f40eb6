import type { Logger } from 'pino';
import type { SealedBacklog } from '../catalog/queries/backlog.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { Appender } from '../storage/appender.ts';
import { BackgroundTask } from '../system/background-task.ts';
import type { Cancel, Clock } from '../system/clock.ts';
import { formatCount, formatDuration, formatSize } from '../system/format.ts';

const LOOK_INTERVAL_MS = 5000;
const WARNING_INTERVAL_MS = 60_000;
/** What an upload may take, on top of `--segment-age`, before the backlog counts as late. */
const UPLOAD_MS = 30_000;

/** What a lost disk would take with it: the records that no stored manifest covers. */
export interface BacklogState {
  /** With the tail. */
  sizeBytes: number;
  segments: number;
  /** Of the oldest record, or 0 if there is none. */
  ageMs: number;
}

interface Parts {
  catalog: Pick<Catalog, 'sealedBacklog'>;
  appender: Appender;
  clock: Clock;
  logger: Logger;
}

interface Settings {
  segmentAge: number;
  maxUnarchived?: number;
}

function inWords({ sizeBytes, segments, ageMs }: BacklogState): string {
  if (sizeBytes === 0) return 'All records are archived.';
  const size = `${formatSize(sizeBytes)} is not archived yet, with ${formatCount(segments, 'sealed segment')}.`;
  return `${size} The oldest record has waited ${formatDuration(ageMs)}.`;
}

/** Measures what waits for the archive, says when that is late, and holds it to `--max-unarchived`. */
export class Backlog {
  readonly #parts: Parts;
  readonly #settings: Settings;
  readonly #looking: BackgroundTask;
  #sealed: SealedBacklog = { segments: 0, sizeBytes: 0, sinceMs: null };
  #warnedAtMs: number | undefined;
  #cancelTimer: Cancel | undefined;

  constructor(parts: Parts, settings: Settings) {
    this.#parts = parts;
    this.#settings = settings;
    this.#looking = new BackgroundTask('Measuring the backlog', () => this.#look(), parts);
  }

  /** The limit holds once this resolves. */
  async start(): Promise<void> {
    await this.measure();
    this.#tick();
  }

  /** Says that a segment has been sealed or a manifest stored. */
  wake(): void {
    this.#looking.wake();
  }

  async measure(): Promise<BacklogState> {
    const { catalog, appender } = this.#parts;
    const { maxUnarchived } = this.#settings;
    this.#sealed = await catalog.sealedBacklog();
    if (maxUnarchived !== undefined) {
      appender.gate.limit('backlog', {
        unsealedBytes: maxUnarchived - this.#sealed.sizeBytes,
        explain: () =>
          `The archive is behind, and --max-unarchived is ${formatSize(maxUnarchived)}. ` +
          `${inWords(this.#state())} Writes resume when it catches up.`,
      });
    }
    return this.#state();
  }

  /** It does not fail: without the catalog, it goes by the last measurement. */
  latest(): Promise<BacklogState> {
    return this.measure().catch(() => this.#state());
  }

  /** In whole sentences. */
  async describe(): Promise<string> {
    return inWords(await this.latest());
  }

  /** Says so if records have waited for longer than sealing and an upload take. */
  lateness(backlog: BacklogState): string | undefined {
    if (backlog.ageMs <= this.#settings.segmentAge + UPLOAD_MS) return undefined;
    return `The archive is behind. ${inWords(backlog)}`;
  }

  async stop(): Promise<void> {
    this.#cancelTimer?.();
    await this.#looking.stop();
  }

  #state(): BacklogState {
    const { appender, clock } = this.#parts;
    const { segments, sizeBytes, sinceMs } = this.#sealed;
    const ageMs = clock.now() - (sinceMs ?? appender.unsealedSinceMs ?? Infinity);
    return { segments, sizeBytes: sizeBytes + appender.gate.unsealedBytes, ageMs: Math.max(ageMs, 0) };
  }

  #tick(): void {
    this.#cancelTimer = this.#parts.clock.after(LOOK_INTERVAL_MS, () => {
      this.wake();
      this.#tick();
    });
  }

  async #look(): Promise<boolean> {
    const { clock, logger } = this.#parts;
    const backlog = await this.measure();
    const lateness = this.lateness(backlog);
    if (!lateness) {
      if (this.#warnedAtMs !== undefined) logger.info({ backlog }, 'The archive has caught up');
      this.#warnedAtMs = undefined;
    } else if (clock.now() - (this.#warnedAtMs ?? -Infinity) >= WARNING_INTERVAL_MS) {
      this.#warnedAtMs = clock.now();
      logger.warn({ backlog }, `${lateness} A restore would lack those records`);
    }
    return false;
  }
}
