import type { Shape } from '../generator/producer.ts';
import type { Load } from './load.ts';
import { produceLoad } from './produce.ts';
import { replayLoad } from './replay.ts';
import { tailLoad } from './tail.ts';

const BULK: Shape = { partitions: 16, connections: 4, batchesPerRequest: 4, recordsPerBatch: 240, recordBytes: 1024 };
const SMALL = { connections: 4, batchesPerRequest: 1, recordBytes: 100 };

/** Every load, in the order of the report. A new one needs only a line here. */
export const LOADS: readonly Load[] = [
  produceLoad('bulk', BULK),
  produceLoad('one-partition', { ...SMALL, partitions: 1, recordsPerBatch: 1000 }),
  produceLoad('many-partitions', { ...SMALL, partitions: 1000, batchesPerRequest: 50, recordsPerBatch: 10 }),
  produceLoad('one-record', { ...SMALL, partitions: 16, connections: 64, recordsPerBatch: 1 }),
  tailLoad,
  replayLoad('replay', BULK),
];
