const TERMINAL_INTERVAL_MS = 100;
const LOG_INTERVAL_MS = 5000;

/** Tells of long work on standard error: in place on a terminal, and a line now and then elsewhere. */
export class Progress {
  #shownAtMs = -Infinity;

  show(text: string): void {
    const { isTTY } = process.stderr;
    if (performance.now() - this.#shownAtMs < (isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS)) return;
    this.#shownAtMs = performance.now();
    process.stderr.write(isTTY ? `\r${text}\x1b[K` : `${text}\n`);
  }

  clear(): void {
    if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
  }
}
