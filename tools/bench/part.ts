import { show, table } from './tables.ts';

export interface Settings {
  /** Scales the time for which each load runs. */
  scale: number;
  largeGb: number;
}

export interface Findings {
  tables: string[];
  method: string[];
}

/** One question. It starts the servers that it needs, and stops them. */
export interface Part {
  name: string;
  title: string;
  run(settings: Settings): Promise<Findings>;
}

/** Cells under their column heads. Text comes first. */
export type Row = Record<string, string | number | undefined>;

export function tableOf(rows: Row[]): string {
  const heads = [...new Set(rows.flatMap(Object.keys))];
  const cell = (value: Row[string]) => (typeof value === 'number' ? show(value) : (value ?? ''));
  const textColumns = heads.filter((head) => typeof rows[0]![head] === 'string').length;
  return table(
    heads,
    textColumns,
    rows.map((row) => heads.map((head) => cell(row[head]))),
  );
}

export async function timeMs(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return performance.now() - startMs;
}
