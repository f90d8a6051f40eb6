// What holding the topics costs: bulk writes, memory and restarts.
import { startVarve, type Varve } from '../../services/varve.ts';
import { Producer } from '../generator/producer.ts';
import { SHAPES } from '../loads/produce.ts';
import { timeMs } from '../part.ts';
import { GB, MB } from '../stats.ts';
import { inRounds } from './rounds.ts';

export const BULK_ROUND_GB = 1.5;

async function mbPerSecond(producer: Producer, sizeBytes: number): Promise<number> {
  let total = 0;
  const onAcknowledged = (_: number, size: number) => (total += size);
  const ms = await timeMs(() => producer.run({ seconds: Infinity, sizeBytes }, { onAcknowledged }));
  return total / MB / (ms / 1000);
}

/** Takes turns with an empty broker, after a round to warm both up. `between` comes before each round. */
export async function compareBulk(full: Varve, scale: number, between: () => Promise<void>) {
  const empty = await startVarve();
  const producers: Producer[] = [];
  try {
    for (const { address } of [full, empty]) producers.push(await Producer.open(address, SHAPES.bulk));
    const round = async () => {
      await between();
      const sizeBytes = BULK_ROUND_GB * GB * scale;
      return { full: await mbPerSecond(producers[0]!, sizeBytes), empty: await mbPerSecond(producers[1]!, sizeBytes) };
    };
    await round();
    const rounds = await inRounds(round);
    for (const producer of producers) await producer.verify();
    return rounds;
  } finally {
    for (const producer of producers) producer.close();
    await empty.stop('SIGKILL');
  }
}
