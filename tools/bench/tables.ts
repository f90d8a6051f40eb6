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
      'p99 ms': 'p99Ms',
      'CPU s/GB': 'brokerCpuSecondsPerGb',
      'Generator CPU s/GB': 'generatorCpuSecondsPerGb',
    },
  },
  latency: {
    before: { 'Ack p50 ms': 'p50Ms' },
    main: { head: 'Ack p99 ms', figure: 'p99Ms', lessIsBetter: true },
    after: { 'End-to-end p50 ms': 'deliveryP50Ms', 'End-to-end p99 ms': 'deliveryP99Ms' },
  },
  requests: { main: { head: 'Requests/s', figure: 'timedPerSecond' }, after: { 'p99 ms': 'p99Ms', ...CPU_EACH } },
  transactions: {
    before: { 'Records/s': 'recordsPerSecond' },
    main: { head: 'Transactions/s', figure: 'timedPerSecond' },
    after: { 'Commit p50 ms': 'p50Ms', 'Commit p99 ms': 'p99Ms', ...CPU_EACH },
  },
  compaction: {
    main: { head: 'Records/s', figure: 'recordsPerSecond' },
    after: { 'MB/s': 'mbPerSecond', 'CPU s/GB': 'brokerCpuSecondsPerGb' },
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

/** How many times as fast one broker is as another, if both have run the load. */
export function ratioOf(results: readonly Result[], load: string, broker: string, other: string): number | undefined {
  const { figure, lessIsBetter } = LAYOUTS[LOADS.find(({ name }) => name === load)!.kind].main;
  const [own, theirs] = [broker, other].map((name) =>
    results.find((each) => each.load === load && each.broker === name),
  );
  if (!own || !theirs) return undefined;
  return (medianFigures(own.rounds)[figure] / medianFigures(theirs.rounds)[figure]) ** (lessIsBetter ? -1 : 1);
}

function loadTable(results: readonly Result[], { before = {}, main, after }: Layout): string {
  const rivals = CONTENDERS.filter(({ name, ratioHead }) => ratioHead && results.some(({ broker }) => broker === name));
  const rows = results.map(({ load, broker, label, rounds, peakMib }) => {
    const figures = medianFigures(rounds);
    const cells = (columns: Columns) =>
      Object.fromEntries(Object.entries(columns).map(([head, figure]) => [head, show(figures[figure])]));
    const values = rounds.map((round) => round[main.figure]);
    const ratioTo = (name: string) => (broker === 'varve' && ratioOf(results, load, broker, name)?.toFixed(2)) || '';
    return {
      Load: load,
      Broker: label,
      ...cells({ ...before, [main.head]: main.figure }),
      Range: `${show(Math.min(...values))}–${show(Math.max(...values))}`,
      ...Object.fromEntries(rivals.map(({ name, ratioHead }) => [ratioHead, ratioTo(name)])),
      ...cells(after),
      'Peak MiB': show(peakMib),
    };
  });
  return table(Object.keys(rows[0]!), 2, rows.map(Object.values));
}

export function loadTables(results: readonly Result[]): string[] {
  // Variants are many, and have no row for Kafka with fsync.
  const groupOf = ({ load }: Result) => {
    const { kind, meetsFsync } = LOADS.find(({ name }) => name === load)!;
    return `${kind} ${meetsFsync}`;
  };
  return [...new Set(results.map(groupOf))].map((group) =>
    loadTable(
      results.filter((result) => groupOf(result) === group),
      LAYOUTS[group.split(' ')[0] as Kind],
    ),
  );
}
