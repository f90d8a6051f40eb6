// One process's connections to the shared catalog, over a network that delays and breaks.
import pLimit from 'p-limit';
import type { Catalog, Controls } from '../../../src/catalog/catalog.ts';
import { bindEach, bindQueries, type Work } from '../../../src/catalog/group-commit.ts';
import type { DirectOptions } from '../../../src/catalog/postgres/index.ts';
import { Signal } from '../../../src/system/signal.ts';
import { within } from '../../../src/system/within.ts';
import { isExplained } from '../machine/gateway.ts';
import type { Life } from '../machine/life.ts';
import { MAX_IDLE_MS, noAnswer, type CatalogServer } from './catalog-server.ts';

const USUAL_MS = 1;

export interface Line {
  /** The connection for heartbeats, which also brings notices, can fail by itself. */
  isDown(isPulse: boolean): boolean;
  /** Is told the epoch of each term. */
  onJoined(epoch: number): void;
  /** Is told of each call, before it leaves. */
  onCall(name: string): void;
}

/** What leaves a process is a copy. A frame lies in shared memory, which a clone would not copy. */
const sent = (value: unknown) => (Buffer.isBuffer(value) ? Buffer.from(value) : structuredClone(value));

export function lanePort(life: Life, server: CatalogServer, line: Line, direct?: DirectOptions): Catalog {
  const { world } = life;
  const { faults, dice, clock } = world;
  const names: string[] = [];
  const inTurn = pLimit(1);
  let epoch: number | undefined;
  let isClosed = false;
  const isDown = () => line.isDown(direct?.onNotice !== undefined);

  /** A broken connection is noticed at once, or only after a while. */
  async function travel(label: string): Promise<void> {
    await life.pause(label, USUAL_MS);
    if (!isDown()) return;
    await new Signal().wait(life.clock, dice.below(dice.oneOf([20, 20, 300])));
    throw noAnswer();
  }

  /** Once it has left, it lands whatever becomes of the sender, and with `lateMs` after the sender has given it up. */
  async function send(label: string, effect: () => Promise<unknown>, lateMs = 0): Promise<unknown> {
    const landing = clock.sleep(lateMs || dice.delay(USUAL_MS)).then(() => {
      if (label !== 'catalog beat') world.note(`${life.name} ${label}${lateMs ? ', late' : ''}`);
      return effect();
    });
    await Promise.race([
      landing.catch((error) => isExplained(error) || world.fail(error)),
      ...(lateMs ? [clock.sleep(dice.below(lateMs))] : []),
    ]);
    await travel(label);
    if (lateMs) throw noAnswer();
    return landing;
  }

  async function write(label: string, effect: () => Promise<unknown>, lateMs: number): Promise<unknown> {
    const result = await send(label, effect, lateMs);
    if (faults.strikes('commit that succeeds but reports failure')) throw noAnswer();
    return result;
  }

  async function transact(mayWrite: boolean, work: Work): Promise<unknown> {
    const label = `catalog ${names.splice(0).join(' ')}`;
    await travel(label);
    if (!mayWrite) return send(label, () => server.run(work));
    const { commit, end } = await server.begin(epoch);
    await travel(label);
    if (faults.strikes('failed commit')) throw (end(), noAnswer());
    const lateMs = faults.strikes('commit that lands after its failure') ? dice.below(MAX_IDLE_MS / 2) : 0;
    return write(label, () => commit(work), lateMs);
  }

  async function runDirect(work: Work, mayWrite: boolean): Promise<unknown> {
    const label = `catalog ${names.shift()}`;
    const { timeoutMs } = direct!;
    let isGivenUp = false;
    const running = inTurn(async () => {
      if (isGivenUp) return;
      await travel(label);
      if (!mayWrite) return send(label, () => server.run(work));
      const isLate = faults.strikes('flush or heartbeat that lands after its failure');
      return write(label, () => server.run(work), isLate ? dice.below(dice.oneOf([200, 200, 2 * timeoutMs])) : 0);
    });
    if ((isGivenUp = !(await within(running, timeoutMs, life.clock)))) throw noAnswer();
    return running;
  }

  const listener = () => void life.clock.after(dice.delay(USUAL_MS), () => isDown() || direct!.onNotice!(''));
  if (direct?.onNotice) server.listeners.add(listener);
  const controls: Controls = {
    fenceBy: async (joined) => line.onJoined((epoch = joined)),
    async endSessions(ended) {
      await travel('catalog endSessions');
      await send('catalog endSessions', async () => server.endSessions(ended));
    },
    async close() {
      isClosed = true;
      server.listeners.delete(listener);
    },
  };
  const lane = direct ? bindEach(runDirect, controls) : bindQueries({ transact, explain: (each) => each, ...controls });
  const bind =
    (name: string) =>
    async (...args: unknown[]) => {
      if (isClosed) throw noAnswer();
      names.push(name);
      line.onCall(name);
      return lane[name](...args.map(sent));
    };
  return Object.fromEntries(Object.keys(lane).map((name) => [name, name in controls ? lane[name] : bind(name)]));
}
