import { runParts } from '../run-parts.ts';
import { offload } from './offload.ts';
import { producers } from './producers.ts';
import { replay } from './replay.ts';
import { seek } from './seek.ts';

/** What the offload part stores at 700 MB/s, which is more than the others do. */
const STORED_GB = 14;

await runParts({
  script: 'bench:archive',
  description: 'Measures one broker on MinIO: replay, seeks and offload',
  parts: [replay, seek, producers, offload],
  note: 'Each part has a fresh MinIO on one drive. It shares the cores and the disk with the broker, which is on its defaults.',
  storedGb: ({ scale }) => STORED_GB * scale,
});
