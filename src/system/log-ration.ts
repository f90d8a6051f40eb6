import type { Clock } from './clock.ts';

export interface Ration {
  periodMs: number;
  /** The most in any one period. */
  lines: number;
  /** So that one client cannot crowd the others out of the log. */
  linesPerSource?: number;
}

/** For what anyone on the network can cause. */
export const NETWORK_RATION: Ration = { periodMs: 10_000, lines: 64 };

/** Keeps what happens again and again from filling the log. */
export class LogRation {
  readonly #ration: Ration;
  /** The lines of the last period, oldest first. */
  readonly #recent: { atMs: number; subject: string | undefined; source: string | undefined }[] = [];
  #leftOut = 0;

  constructor(ration: Ration) {
    this.#ration = ration;
  }

  /**
   * Calls `write` if there is room for a line, with how many were left out since the last, if any. Each source gets one
   * line a period about the same subject.
   */
  offer(
    clock: Clock,
    { subject, source }: { subject?: string; source?: string },
    write: (leftOut?: number) => void,
  ): void {
    const { periodMs, lines, linesPerSource = lines } = this.#ration;
    const [recent, atMs] = [this.#recent, clock.now()];
    while (recent[0] && atMs - recent[0].atMs >= periodMs) recent.shift();
    if (recent.length >= lines) return void this.#leftOut++;
    const own = recent.filter((line) => line.source === source);
    const isRepeat = subject !== undefined && own.some((line) => line.subject === subject);
    if (isRepeat || own.length >= linesPerSource) return void this.#leftOut++;
    recent.push({ atMs, subject, source });
    write(this.#leftOut || undefined);
    this.#leftOut = 0;
  }
}
