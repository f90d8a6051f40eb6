import type { Shape } from '../generator/producer.ts';
import type { Load } from './load.ts';
import { codecLoad, produceLoad } from './produce.ts';
import { classicRebalanceLoad, heartbeatRebalanceLoad } from './rebalance.ts';
import { replayLoad } from './replay.ts';
import { tailLoad } from './tail.ts';
import { transactionsLoad } from './transactions.ts';

const BULK: Shape = { partitions: 16, connections: 4, batchesPerRequest: 4, recordsPerBatch: 240, record: 1024 };
const SMALL = { connections: 4, batchesPerRequest: 1, record: 100 };

/** Every load, in the order of the report. A new one needs only a line here. */
export const LOADS: readonly Load[] = [
  produceLoad('bulk', BULK),
  produceLoad('one-partition', { ...SMALL, partitions: 1, recordsPerBatch: 1000 }),
  produceLoad('many-partitions', { ...SMALL, partitions: 1000, batchesPerRequest: 50, recordsPerBatch: 10 }),
  produceLoad('one-record', { ...SMALL, partitions: 16, connections: 64, recordsPerBatch: 1 }),
  tailLoad,
  replayLoad('replay', BULK),
  ...(['gzip', 'snappy', 'lz4', 'zstd'] as const).map(codecLoad),
  transactionsLoad,
  classicRebalanceLoad,
  heartbeatRebalanceLoad,
];
