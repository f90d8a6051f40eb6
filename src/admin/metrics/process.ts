import { performance } from 'node:perf_hooks';
import { getHeapStatistics } from 'node:v8';
import type { Histogram } from '../../system/histogram.ts';
import { VERSION } from '../../system/version.ts';
import { histogram, metric, type Metric } from './metric.ts';

export function processMetrics(loopDelays: Histogram): Metric[] {
  const { user, system } = process.cpuUsage();
  const heap = getHeapStatistics();
  const busyMs = performance.eventLoopUtilization().active;
  return [
    histogram('event_loop_delay_seconds', [[{}, loopDelays]], 'How late a timer fires, tried ten times a second.'),
    metric(
      'event_loop_busy_seconds_total',
      busyMs / 1000,
      'Work of the thread that serves clients. 1 a second is all.',
    ),
    metric('process_cpu_seconds_total', (user + system) / 1e6, 'CPU time of all threads.'),
    metric('process_resident_bytes', process.memoryUsage.rss(), 'Resident memory.'),
    metric('process_heap_bytes', heap.used_heap_size, 'The JavaScript heap of the thread that serves clients.'),
    metric('process_heap_limit_bytes', heap.heap_size_limit, 'The size at which Node gives up.'),
    metric('process_start_time_seconds', performance.timeOrigin / 1000, 'When it started, since 1970.'),
    metric('build_info', [[{ version: VERSION, node: process.versions.node }, 1]], 'Always 1.'),
  ];
}
