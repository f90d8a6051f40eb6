import type { RewriteParts } from './parts.ts';

/**
 * While producers write this many bytes a millisecond, 32 MB/s, merging works half of the time. It could not
 * keep up with much more, so beyond that it soon gives way altogether.
 */
const EVEN_RATE = 32_000;
/** It always works a twentieth of the time, and half of it when deleted data is due to leave. */
const MAX_PAUSE_RATIO = 19;
const MAX_URGENT_RATIO = 1;
/** One slow upload must not stop it for long. */
const MAX_PAUSE_MS = 60_000;

/** Makes merging pause between steps, for the longer the faster producers write. */
export class Pace {
  readonly #parts: RewriteParts;
  #notBeforeMs = 0;

  constructor(parts: RewriteParts) {
    this.#parts = parts;
  }

  get pauseMs(): number {
    const leftMs = this.#notBeforeMs - this.#parts.clock.now();
    // More than that, and the clock has been set back.
    return leftMs > MAX_PAUSE_MS ? 0 : Math.max(leftMs, 0);
  }

  /** Returns what to call when the step is over. */
  startStep(): (isUrgent?: boolean) => void {
    const { clock, storage } = this.#parts;
    const { gate } = storage.log.appender;
    const producedBytes = (): number => gate.sealedBytes + gate.unsealedBytes;
    const [startMs, startBytes] = [clock.now(), producedBytes()];
    return (isUrgent) => {
      const tookMs = Math.max(clock.now() - startMs, 0);
      const load = (producedBytes() - startBytes) / Math.max(tookMs, 1) / EVEN_RATE;
      const ratio = Math.min(load ** 3, isUrgent ? MAX_URGENT_RATIO : MAX_PAUSE_RATIO);
      this.#notBeforeMs = clock.now() + Math.floor(Math.min(tookMs * ratio, MAX_PAUSE_MS));
    };
  }
}
