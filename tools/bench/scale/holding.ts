// What holding the topics costs bulk writes.
import { startVarve, type Varve } from '../../services/varve.ts';
import { Producer } from '../generator/producer.ts';
import { SHAPES } from '../loads/produce.ts';
import { timeMs } from '../part.ts';
import { GB, MB } from '../stats.ts';
import { inRounds } from '../rounds.ts';

export const BULK_ROUND_GB = 1.2;

async function mbPerSecond(producer: Producer, sizeBytes: number): Promise<number> {
  let total = 0;
  const onAcknowledged = (_: number, size: number) => (total += size);
  const ms = await timeMs(() => producer.run({ seconds: Infinity, sizeBytes }, { onAcknowledged }));
  return total / MB / (ms / 1000);
}

/** Takes turns with an empty broker, after a round to warm both up. `activate` comes before the first of the full one's two turns. */
export async function compareBulk(full: Varve, scale: number, activate: () => Promise<void>) {
  const empty = await startVarve();
  const producers: Producer[] = [];
  try {
    for (const { address } of [full, empty]) producers.push(await Producer.open(address, SHAPES.bulk));
    const round = async () => {
      const turn = (at: number) => mbPerSecond(producers[at]!, BULK_ROUND_GB * GB * scale);
      await activate();
      return { active: await turn(0), resting: await turn(0), empty: await turn(1) };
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
