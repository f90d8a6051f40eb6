import { CONTENDERS } from './contenders.ts';
import { IN_FLIGHT } from './generator/producer.ts';
import { WARM_SECOND, type Measurement } from './measure.ts';
import type { Options } from './options.ts';
import { MB, median, medianFigures } from './stats.ts';

export interface Result extends Measurement {
  load: string;
  broker: string;
  label: string;
}

/** Three significant digits, which is more than repeats from run to run. */
const show = (value: number) => value.toLocaleString('en', { maximumSignificantDigits: 3 });

function table(head: string[], textColumns: number, rows: string[][]): string {
  const rule = head.map((_, column) => (column < textColumns ? '---' : '---:'));
  return [head, rule, ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}

export function loadTable(results: readonly Result[]): string {
  const baselineName = CONTENDERS.find(({ isBaseline }) => isBaseline)!.name;
  const rows = results.map(({ load, label, rounds, peakMib }) => {
    const figures = medianFigures(rounds);
    const rates = rounds.map(({ mbPerSecond }) => mbPerSecond);
    const baseline = results.find((each) => each.load === load && each.broker === baselineName);
    const ratio = baseline && figures.mbPerSecond / medianFigures(baseline.rounds).mbPerSecond;
    return {
      Load: load,
      Broker: label,
      'Records/s': show(figures.recordsPerSecond),
      'MB/s': show(figures.mbPerSecond),
      'Range of MB/s': `${show(Math.min(...rates))}–${show(Math.max(...rates))}`,
      '× stock Kafka': ratio?.toFixed(2) ?? '',
      'p50 ms': show(figures.p50Ms),
      'p99 ms': show(figures.p99Ms),
      'CPU s/GB': show(figures.brokerCpuSecondsPerGb),
      'Peak MiB': show(peakMib),
      'Generator CPU s/GB': show(figures.generatorCpuSecondsPerGb),
      'MB a round': show(figures.mb),
    };
  });
  return table(Object.keys(rows[0]!), 2, rows.map(Object.values));
}

function startTable(results: readonly Result[]): string {
  const rows = CONTENDERS.flatMap(({ name, label }) => {
    const own = results.filter(({ broker }) => broker === name);
    const middle = (key: 'startSeconds' | 'idleMib') => show(median(own.map((each) => each[key])));
    return own.length > 0 ? [[label, middle('startSeconds'), middle('idleMib')]] : [];
  });
  return table(['Broker', 'Start s', 'Idle MiB'], 1, rows);
}

function method({ warm, rounds, seconds, roundMb, profile }: Options): string[] {
  return [
    `Each row is a fresh broker, warmed on that load for ${warm} s at up to ${WARM_SECOND.sizeBytes / MB} MB/s. ` +
      `Figures are medians over its rounds (${rounds}). A round stops sending after ${seconds} s or ` +
      `${show(roundMb)} MB, and the disk is synced before each.`,
    `Producers use acks=all, with ${IN_FLIGHT} requests in flight per connection, without idempotence or ` +
      'compression. An MB is a million bytes of record batches.',
    'Varve syncs before it acknowledges. Stock Kafka does not; "fsync" is `log.flush.interval.messages=1`.',
    "CPU is that of all the broker's threads until it is quiet after the round. It leaves out the kernel's own " +
      'writeback. Memory is the resident set, without the page cache.',
    'Start runs from the launch of the process until it serves, on an empty folder (for Kafka, already formatted).',
    ...(profile ? ['Varve ran under the CPU profiler, which slows it.'] : []),
  ];
}

export function markdownReport(results: readonly Result[], options: Options, machine: Record<string, string>): string {
  const list = (items: string[]) => items.map((item) => `- ${item}`).join('\n');
  return [
    loadTable(results),
    startTable(results),
    list(options.only.map(({ name, description }) => `**${name}**: ${description}`)),
    list(method(options)),
    table(['Machine', ''], 2, Object.entries(machine)),
  ].join('\n\n');
}
