import { runParts } from '../run-parts.ts';
import { BULK_ROUND_GB } from './holding.ts';
import { manyTopics } from './many-topics.ts';
import { startUp } from './start-up.ts';

/** Four rounds of three turns, and the catalogs. */
const STORED_GB = 12 * BULK_ROUND_GB + 2;

await runParts({
  script: 'bench:scale',
  description: 'Measures a broker with a million topics',
  parts: [startUp, manyTopics],
  note: 'Figures are medians of three rounds, with their range. The generator shares the cores with the broker.',
  storedGb: ({ scale }) => STORED_GB * scale,
});
