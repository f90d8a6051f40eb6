// What commands print: tables for people, and with --json one object a line for scripts.
export { formatCount, formatDuration, formatSize } from '../system/format.ts';

/** A number is grouped in thousands and set right. What is absent shows as a dash. */
export type Cell = string | number | null | undefined;

/** What moves a terminal's cursor, or turns the direction of its text. */
const CONTROLS = /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu;
/** East Asian letters and emoji take two columns, and marks take none. */
const WIDE = /[\p{Emoji_Presentation}\p{sc=Han}\p{sc=Hangul}\u3000-\u30ff\uff01-\uff60]/gu;
const UNSEEN = /[\p{Mn}\p{Cf}]/gu;
/** A wider cell, such as a group id of 32 KiB, shifts only its own row. */
const MAX_COLUMN_WIDTH = 256;

const UNITS_MS = { d: 86_400_000, h: 3_600_000, m: 60_000, s: 1000, ms: 1 };

/** As an option takes it, in the largest unit that divides it. */
export function formatExactDuration(durationMs: number): string {
  const [unit, unitMs] = Object.entries(UNITS_MS).find(([, each]) => durationMs % each === 0)!;
  return `${durationMs / unitMs}${unit}`;
}

/** Resolves once standard output has taken it, so that a slow reader slows the writer. It escapes nothing. */
export function print(output: string | Buffer): Promise<void> {
  return new Promise((resolve, reject) => process.stdout.write(output, (error) => (error ? reject(error) : resolve())));
}

/** Writes control characters as JSON does. Clients choose the names of their groups, members and users. */
export function printable(text: string): string {
  return text.replace(CONTROLS, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** As `printable`, but line ends stay. */
export function printableLines(text: string): string {
  return text.split('\n').map(printable).join('\n');
}

/** A remark for the person at the terminal, which stays out of a pipe. */
export function note(text: string): void {
  process.stderr.write(`${printableLines(text)}\n`);
}

function widthOf(text: string): number {
  if (/^[ -~]*$/.test(text)) return text.length;
  return [...text.replace(UNSEEN, '').replace(WIDE, '  ')].length;
}

const thousands = (count: number): string => String(count).replace(/(?<=^-?\d+)(?=(\d{3})+$)/g, ',');

/** A table that is printed some rows at a time. A column widens when a later cell needs that. */
export class Table {
  #heading: Cell[][];
  readonly #widths: number[] = [];
  readonly #isNumeric: boolean[] = [];

  constructor(heading?: Cell[]) {
    this.#heading = heading ? [heading] : [];
  }

  /** The heading comes with the first call. */
  format(rows: Cell[][]): string {
    const texts = [...this.#heading.splice(0), ...rows].map((row) => row.map((cell, at) => this.#measure(cell, at)));
    return texts
      .map(
        (row) =>
          `${row
            .map((text, at) => this.#pad(text, at))
            .join('  ')
            .trimEnd()}\n`,
      )
      .join('');
  }

  #measure(cell: Cell, column: number): string {
    const text = typeof cell === 'number' ? thousands(cell) : printable(cell ?? '-');
    const width = widthOf(text);
    this.#widths[column] = Math.max(this.#widths[column] ?? 0, width > MAX_COLUMN_WIDTH ? 0 : width);
    this.#isNumeric[column] ||= typeof cell === 'number';
    return text;
  }

  #pad(text: string, column: number): string {
    const padding = ' '.repeat(Math.max(this.#widths[column]! - widthOf(text), 0));
    return this.#isNumeric[column] ? padding + text : text + padding;
  }
}

/** Columns as wide as their widest cell. The first row is the heading, if there is one. */
export function formatTable(rows: Cell[][]): string {
  return new Table().format(rows);
}

/** JSON leaves some control characters as they are. Escaped, they parse to the same. */
export function formatJsonLines(items: readonly object[]): string {
  return items.map((item) => `${printable(JSON.stringify(item))}\n`).join('');
}

/** Prints a command's outcome: with --json an object a line, and otherwise `words`. */
export function show({ json }: { json?: boolean }, outcome: object, words: () => string): Promise<void> {
  return print(json ? formatJsonLines(Array.isArray(outcome) ? outcome : [outcome]) : printableLines(words()));
}
