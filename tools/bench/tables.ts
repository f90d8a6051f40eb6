// Each kind of load has a table of its own, with the columns that mean something for it.
import { CONTENDERS } from './contenders.ts';
import { LOADS } from './loads/index.ts';
import type { Kind, Load } from './loads/load.ts';
import type { Measurement } from './measure.ts';
import { medianFigures, type Figures } from './stats.ts';

export interface Result extends Measurement {
  load: string;
  broker: string;
  label: string;
}

/** Figures under their column heads. */
type Columns = Record<string, keyof Figures>;

interface Layout {
  /** The figure that the range and the ratio are of. */
  main: { head: string; figure: keyof Figures; lessIsBetter?: boolean };
  before?: Columns;
  after: Columns;
}

const CPU_EACH: Columns = { 'CPU ms each': 'brokerCpuMsEach', 'Generator CPU ms each': 'generatorCpuMsEach' };

const LAYOUTS: Record<Kind, Layout> = {
  bytes: {
    before: { 'Records/s': 'recordsPerSecond' },
    main: { head: 'MB/s', figure: 'mbPerSecond' },
    after: {
      'p50 ms': 'p50Ms',
      'p99 ms': 'p99Ms',
      'CPU s/GB': 'brokerCpuSecondsPerGb',
      'Generator CPU s/GB': 'generatorCpuSecondsPerGb',
      'MB a round': 'mb',
    },
  },
  transactions: {
    before: { 'Records/s': 'recordsPerSecond' },
    main: { head: 'Transactions/s', figure: 'timedPerSecond' },
    after: { 'Commit p50 ms': 'p50Ms', 'Commit p99 ms': 'p99Ms', ...CPU_EACH },
  },
  rebalances: {
    main: { head: 'Mean ms', figure: 'meanMs', lessIsBetter: true },
    after: { 'p99 ms': 'p99Ms', ...CPU_EACH, 'Rebalances a round': 'timed' },
  },
};

/** Three significant digits, which is more than repeats from run to run. */
export const show = (value: number) => value.toLocaleString('en', { maximumSignificantDigits: 3 });

export function table(head: string[], textColumns: number, rows: string[][]): string {
  const rule = head.map((_, column) => (column < textColumns ? '---' : '---:'));
  return [head, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export const list = (items: string[]) => items.map((item) => `- ${item}`).join('\n');

export function describeRounds({ kind }: Load, rounds: readonly Figures[]): string {
  const { head, figure } = LAYOUTS[kind].main;
  return `${head} ${rounds.map((round) => show(round[figure])).join('; ')}`;
}

function loadTable(results: readonly Result[], { before = {}, main, after }: Layout): string {
  const baselineName = CONTENDERS.find(({ isBaseline }) => isBaseline)!.name;
  const rows = results.map(({ load, label, rounds, peakMib }) => {
    const figures = medianFigures(rounds);
    const cells = (columns: Columns) =>
      Object.fromEntries(Object.entries(columns).map(([head, figure]) => [head, show(figures[figure])]));
    const values = rounds.map((round) => round[main.figure]);
    const baseline = results.find((each) => each.load === load && each.broker === baselineName);
    const ratio = baseline && figures[main.figure] / medianFigures(baseline.rounds)[main.figure];
    return {
      Load: load,
      Broker: label,
      ...cells({ ...before, [main.head]: main.figure }),
      Range: `${show(Math.min(...values))}–${show(Math.max(...values))}`,
      '× stock Kafka': ratio === undefined ? '' : (main.lessIsBetter ? 1 / ratio : ratio).toFixed(2),
      ...cells(after),
      'Peak MiB': show(peakMib),
    };
  });
  return table(Object.keys(rows[0]!), 2, rows.map(Object.values));
}

export function loadTables(results: readonly Result[]): string[] {
  return Object.entries(LAYOUTS).flatMap(([kind, layout]) => {
    const own = results.filter(({ load }) => LOADS.find(({ name }) => name === load)?.kind === kind);
    return own.length > 0 ? [loadTable(own, layout)] : [];
  });
}
