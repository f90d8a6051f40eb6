import { runParts } from '../run-parts.ts';
import { bulk } from './bulk.ts';
import { latency } from './latency.ts';
import { limits } from './limits.ts';
import { moves } from './moves.ts';
import { statementRate } from './statements.ts';

/** What the bulk part stores at a gigabyte a second, and the gateways' caches. */
const BULK_GB = 30;
const CACHE_GB = 2;

await runParts({
  script: 'bench:cluster',
  description: 'Measures gateways on PostgreSQL and MinIO',
  parts: [latency, bulk, statementRate, moves, limits],
  note:
    'Each part has a fresh PostgreSQL on its default settings, and a fresh MinIO on one drive. ' +
    'They share the cores and the disk with the gateways.',
  storedGb: ({ only, largeGb, scale }) =>
    Math.max(only.includes(moves) ? largeGb : 0, only.includes(bulk) ? BULK_GB * scale : 0) + CACHE_GB,
});
