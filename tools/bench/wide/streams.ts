// How many records a second `produce` and `replay` move.
import { appendFile, mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startVarve, type Varve } from '../../services/varve.ts';
import { timeMs, type Row } from '../part.ts';

const RECORDS = 3_000_000;
const CHUNK_RECORDS = 10_000;
const PARTITIONS = [1, 8, 1000];
const REPLAYS = ['', '--json', '--order time', '--order time --json', '--into COPY'];

export const STREAMS_METHOD =
  'Records a second: JSON values of about 100 bytes, each with a key and a time, and the start of the command counted in.';

function lineOf(n: number): string {
  const at = new Date(Date.UTC(2020, 0) + n).toISOString();
  const trade = { symbol: `S${n % 20_000}`, at, price: 100 + (n % 997), size: n % 500, venue: 'XNYS', n };
  return `${JSON.stringify(trade)}\n`;
}

export async function timeStreams(
  varve: (command: string, broker: Varve) => Promise<void>,
  scale: number,
): Promise<Row[]> {
  const folder = await mkdtemp(join(tmpdir(), 'streams-'));
  const file = join(folder, 'trades.jsonl');
  const broker = await startVarve();
  const rows = new Map<string, Row>();
  try {
    let count = 0;
    for (; count < RECORDS * scale; count += CHUNK_RECORDS) {
      await appendFile(file, Array.from({ length: CHUNK_RECORDS }, (_, i) => lineOf(count + i)).join(''));
    }
    const commands = ['produce PLAIN FILE', 'produce TOPIC FILE --key-field symbol --time-field at'];
    for (const partitions of PARTITIONS) {
      for (const name of ['PLAIN', 'TOPIC'])
        await varve(`topics create ${name}${partitions} --partitions ${partitions}`, broker);
      for (const Command of [...commands, ...REPLAYS.map((flags) => `replay TOPIC ${flags}`.trim())]) {
        const line = Command.replace(/PLAIN|TOPIC|COPY/g, `$&${partitions}`).replace('FILE', file);
        const perSecond = (1000 * count) / (await timeMs(() => varve(line, broker)));
        rows.set(Command, { Command, ...rows.get(Command), [`Records/s, partitions: ${partitions}`]: perSecond });
      }
    }
    return [...rows.values()];
  } finally {
    await broker.stop().finally(() => rm(folder, { recursive: true }));
  }
}
