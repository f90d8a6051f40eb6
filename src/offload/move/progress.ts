import type { Logger } from 'pino';
import type { Clock } from '../../system/clock.ts';
import { formatCount, formatDuration, formatSize } from '../../system/format.ts';

const INTERVAL_MS = 10_000;

/** Logs how far one pass over the segments has come. */
export class Progress {
  readonly #parts: { clock: Clock; logger: Logger };
  readonly #total: { segments: number; sizeBytes: number };
  readonly #done = { segments: 0, sizeBytes: 0 };
  readonly #startedAtMs: number;
  #loggedAtMs: number;

  constructor(parts: { clock: Clock; logger: Logger }, total: { segments: number; sizeBytes: number }) {
    this.#parts = parts;
    this.#total = total;
    this.#startedAtMs = this.#loggedAtMs = parts.clock.now();
    if (total.segments === 0) return;
    parts.logger.info(
      `The move has ${formatCount(total.segments, 'segment')} to copy (${formatSize(total.sizeBytes)})`,
    );
  }

  add(sizeBytes: number): void {
    const { clock, logger } = this.#parts;
    const [done, total] = [this.#done, this.#total];
    done.segments++;
    done.sizeBytes += sizeBytes;
    if (clock.now() - this.#loggedAtMs < INTERVAL_MS) return;
    this.#loggedAtMs = clock.now();
    const leftMs = (clock.now() - this.#startedAtMs) * Math.max(total.sizeBytes / done.sizeBytes - 1, 0);
    const amounts = `${formatSize(done.sizeBytes)} of ${formatSize(total.sizeBytes)}`;
    logger.info({ done, total }, `The move has copied ${amounts}. About ${formatDuration(leftMs)} to go`);
  }
}
