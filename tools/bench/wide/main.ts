import { runParts } from '../run-parts.ts';
import { commands } from './commands.ts';
import { outsideTools } from './outside-tools.ts';
import { soak } from './soak.ts';

await runParts({
  script: 'bench:wide',
  description: "Measures others' tools, every command, and a long mixed load",
  parts: [outsideTools, commands, soak],
  note: 'Clients, brokers and MinIO share the cores.',
  storedGb: ({ scale }) => 15 * scale,
});
