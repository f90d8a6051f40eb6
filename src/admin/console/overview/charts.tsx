// This broker's last minutes. After the first request, only the new samples are fetched.
import type { VNode } from 'preact';
import type { HistoryReply, Sample } from '../../metrics/history.ts';
import { call, withQuery } from '../lib/api.ts';
import { formatCompact, formatLatency, formatSize } from '../lib/format.ts';
import { useReply } from '../lib/use-reply.ts';
import { Chart, type ChartProps } from '../parts/chart.tsx';
import { Loaded } from '../parts/notice.tsx';

const PATH = 'status/history';

const CHARTS: Omit<ChartProps<Sample>, 'points'>[] = [
  {
    title: 'Throughput',
    lines: { In: (at) => at.bytesInPerSecond, Out: (at) => at.bytesOutPerSecond },
    format: (value) => `${formatSize(value)}/s`,
    isBytes: true,
  },
  {
    title: 'Records',
    lines: { In: (at) => at.recordsInPerSecond, Out: (at) => at.recordsOutPerSecond },
    format: (value) => `${formatCompact(value)}/s`,
  },
  {
    title: 'Produce latency',
    lines: { p99: (at) => at.produce?.p99Ms, p50: (at) => at.produce?.p50Ms, 'Sync p99': (at) => at.sync?.p99Ms },
    format: formatLatency,
  },
  {
    title: 'Fetch latency, with waiting',
    lines: { p99: (at) => at.fetch?.p99Ms, p50: (at) => at.fetch?.p50Ms },
    format: formatLatency,
  },
];

async function read(signal: AbortSignal, last: HistoryReply | undefined): Promise<HistoryReply> {
  const known = last?.samples ?? [];
  const reply = await call<HistoryReply>(withQuery(PATH, { after: known.at(-1)?.timeMs }), { signal });
  const sinceMs = (reply.samples.at(-1)?.timeMs ?? 0) - reply.capacity * reply.intervalMs;
  const samples = [...known, ...reply.samples].filter(({ timeMs }) => timeMs > sinceMs);
  return { ...reply, samples: samples.slice(-reply.capacity) };
}

export function Charts(): VNode {
  const history = useReply<HistoryReply>(PATH, { everyMs: 2000, read });
  return (
    <Loaded from={history} isQuiet>
      {({ samples }) => (
        <div class="charts">
          {CHARTS.map((chart) => (
            <Chart {...chart} points={samples} />
          ))}
        </div>
      )}
    </Loaded>
  );
}
