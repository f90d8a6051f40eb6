import { CONTENDERS } from './contenders.ts';
import { IN_FLIGHT } from './generator/lane.ts';
import { LOADS } from './loads/index.ts';
import type { Load } from './loads/load.ts';
import { LATER_WARM_SHARE, WARM_SECOND } from './measure.ts';
import type { Options } from './options.ts';
import { MB, median } from './stats.ts';
import { list, loadTables, show, table, type Result } from './tables.ts';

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
    `Each load, or family of loads, has fresh brokers. Each is warmed on it for ${warm} s at up to ` +
      `${WARM_SECOND.sizeBytes / MB} MB/s, and for ${Math.ceil(warm * LATER_WARM_SHARE)} s on a family's later loads. The ` +
      "brokers then take turns, and Varve is frozen during the others' rounds. " +
      `Figures are medians over its rounds (${rounds}). A round stops sending after ${seconds} s or ` +
      `${show(roundMb)} MB, and the disk is synced before each.`,
    `Producers use acks=all. Unless a load says otherwise, they keep ${IN_FLIGHT} requests in flight per connection, ` +
      'without idempotence or compression. An MB is a million bytes of record batches, as they are sent.',
    '"× stock Kafka" compares speed, so more than 1 is faster, for a time as for a rate. The range is that of the rounds.',
    'Varve syncs before it acknowledges. Stock Kafka does not; "fsync" is `log.flush.interval.messages=1`.',
    "CPU is that of all the broker's threads until it is quiet after the round. It leaves out the kernel's own " +
      'writeback. Memory is the resident set, without the page cache.',
    'Start runs from the launch of the process until it serves, on an empty folder (for Kafka, already formatted).',
    ...(profile ? ['Varve ran under the CPU profiler, which slows it.'] : []),
  ];
}

function describe(load: Load): string {
  const { name, family, description } = load;
  const isShared = LOADS.some((each) => each !== load && each.description === description);
  return `**${isShared ? family : name}**: ${description}`;
}

export function markdownReport(results: readonly Result[], options: Options, machine: Record<string, string>): string {
  return [
    ...loadTables(results),
    startTable(results),
    list([...new Set(options.only.map(describe))]),
    list(method(options)),
    table(['Machine', ''], 2, Object.entries(machine)),
  ].join('\n\n');
}
