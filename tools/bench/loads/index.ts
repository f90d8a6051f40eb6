import { latencyLoad } from './latency.ts';
import type { Load } from './load.ts';
import { PRODUCE_LOADS, SHAPES } from './produce.ts';
import { classicRebalanceLoad, heartbeatRebalanceLoad } from './rebalance.ts';
import { catchUpLoad } from './catch-up.ts';
import { compactionLoad } from './compaction.ts';
import { commitsLoad, METADATA_LOADS } from './requests.ts';
import { tailLoad } from './tail.ts';
import { transactionsLoad } from './transactions.ts';

/** Every load, in the order of the report. A new one needs only a line here. */
export const LOADS: readonly Load[] = [
  ...PRODUCE_LOADS,
  tailLoad('tail', 1),
  tailLoad('tail-8', 8),
  catchUpLoad('catch-up', SHAPES.bulk),
  latencyLoad('latency-1k', 1000),
  latencyLoad('latency-100k', 100_000),
  transactionsLoad,
  commitsLoad,
  ...METADATA_LOADS,
  classicRebalanceLoad,
  heartbeatRebalanceLoad,
  compactionLoad,
];
