import { printable } from './output.ts';

const TERMINAL_INTERVAL_MS = 100;
const LOG_INTERVAL_MS = 5000;
const BAR_COLUMNS = 20;

interface Screen {
  isTTY?: boolean;
  columns?: number;
  write(text: string): unknown;
}

function bar(fraction: number): string {
  const done = Math.min(Math.max(fraction || 0, 0), 1);
  const filled = '#'.repeat(Math.floor(done * BAR_COLUMNS)).padEnd(BAR_COLUMNS, '-');
  return `[${filled}] ${String(Math.floor(done * 100)).padStart(3)}% `;
}

/** Tells of long work on standard error: as a bar on a terminal, and elsewhere as a plain line now and then. */
export class Progress {
  readonly #screen: Screen;
  readonly #now: () => number;
  /** Work that is over before the first interval shows nothing. */
  #shownAtMs: number;
  #isDrawn = false;

  constructor(screen: Screen = process.stderr, now = (): number => performance.now()) {
    this.#screen = screen;
    this.#now = now;
    this.#shownAtMs = now();
  }

  /** `fraction` runs from 0 to 1. Without it there is no bar. Pass a function if the text is costly to make. */
  show(text: string | (() => string), fraction?: number): void {
    const { isTTY, columns } = this.#screen;
    if (this.#now() - this.#shownAtMs < (isTTY ? TERMINAL_INTERVAL_MS : LOG_INTERVAL_MS)) return;
    this.#shownAtMs = this.#now();
    const words = printable(typeof text === 'string' ? text : text());
    if (!isTTY) return void this.#screen.write(`${words}\n`);
    // A line that wraps could not be drawn over.
    const line = `${fraction === undefined ? '' : bar(fraction)}${words}`.slice(0, (columns || 80) - 1);
    this.#screen.write(`\r${line}\x1b[K`);
    this.#isDrawn = true;
  }

  /** Call it before anything else is printed. */
  clear(): void {
    if (this.#isDrawn) this.#screen.write('\r\x1b[K');
    this.#isDrawn = false;
  }
}
