// A process that keeps asking the broker at its argument for ApiVersions. Each message gets the longest wait since the last.
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../src/client/connection.ts';
import { ApiVersions } from '../../../src/protocol/generated/messages.ts';
import { timeMs } from '../part.ts';

const PAUSE_MS = 2;

const connection = await Connection.open(process.argv[2]!, 'probe');
let longestMs = 0;
let isAsked = true;
process.on('message', () => (isAsked = true));
process.on('disconnect', () => process.exit());
for (; ; await sleep(PAUSE_MS)) {
  longestMs = Math.max(longestMs, await timeMs(() => connection.call(ApiVersions, 0, {})));
  if (!isAsked) continue;
  process.send!(longestMs);
  [longestMs, isAsked] = [0, false];
}
