import { setTimeout as sleep } from 'node:timers/promises';
import { startVarve } from '../../services/varve.ts';
import { tableOf, type Part } from '../part.ts';
import { residentMib } from '../proc.ts';
import { inRounds, spread } from '../rounds.ts';

const IDLE_MS = 1000;

export const startUp: Part = {
  name: 'start-up',
  title: 'An empty broker',
  async run() {
    const rounds = await inRounds(async () => {
      const broker = await startVarve();
      await sleep(IDLE_MS);
      const idleMib = residentMib(broker.pid).now;
      await broker.stop();
      return { startMs: broker.startMs, idleMib };
    });
    const row = {
      'Start, ms': spread(rounds.map(({ startMs }) => startMs)),
      'Resident, MiB': spread(rounds.map(({ idleMib }) => idleMib)),
    };
    return { tables: [tableOf([row])], method: ['From the spawn until `/ready` answers, and the memory 1 s later.'] };
  },
};
