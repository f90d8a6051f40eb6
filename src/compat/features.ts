// The compatibility suite, which `varve compat` and the tests in test/compat both run.
import { feature as archive } from './cases/archive.ts';
import { feature as compression } from './cases/compression.ts';
import { feature as configs } from './cases/configs.ts';
import { feature as fetching } from './cases/fetching.ts';
import { feature as groups } from './cases/groups.ts';
import { feature as offsets } from './cases/offsets.ts';
import { feature as producing } from './cases/producing.ts';
import { feature as seeking } from './cases/seeking.ts';
import { feature as timestamps } from './cases/timestamps.ts';
import { feature as topics } from './cases/topics.ts';
import { feature as transactions } from './cases/transactions.ts';

export const features = [
  topics,
  configs,
  producing,
  compression,
  timestamps,
  fetching,
  seeking,
  groups,
  offsets,
  transactions,
  archive,
];
