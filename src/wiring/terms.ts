// A gateway's life is a series of terms. One that has been fenced keeps nothing: it stops, and joins again.
import type { Broker, Ports } from '../broker.ts';
import { openPostgresCatalog, spawnPostgresCatalog, withoutPassword } from '../catalog/postgres/index.ts';
import { Fenced } from '../cluster/journal-rows.ts';
import type { BrokerOptions } from '../options.ts';
import { MAIN_LISTENER } from '../security/session.ts';
import { parseAddress } from '../system/address.ts';
import { isFailure, messageOf, VarveError } from '../system/errors.ts';
import { deferred, Signal } from '../system/signal.ts';
import { Teardown } from '../system/teardown.ts';
import { assemble } from '../wiring.ts';
import { openGateway } from './gateway.ts';
import type { Term } from './role.ts';

const REJOIN_MS = 500;

async function startTerm(options: BrokerOptions, ports: Ports, term: Term): Promise<Broker> {
  const teardown = new Teardown();
  try {
    const catalog = await term.openLane();
    teardown.add(() => catalog.close());
    const state = await catalog.brokerState();
    if (state.restore === 'unfinished') {
      const problem = `The restore into ${withoutPassword(options.catalog!)} is at work, or did not finish.`;
      throw new VarveError('usage', `${problem} Wait for it, or run "varve restore" again.`);
    }
    return await assemble(options, ports, { catalog, state, teardown }, (...parts) => openGateway(...parts, term));
  } catch (error) {
    await teardown.run().catch(() => {});
    throw error;
  }
}

export async function runTerms(given: BrokerOptions, ports: Ports): Promise<Broker> {
  const { clock, logger } = ports;
  const url = given.catalog!;
  const term: Term = {
    openLane: async (lane) =>
      ports.openLane?.(lane) ?? (lane ? openPostgresCatalog(url, lane) : spawnPostgresCatalog(url)),
  };
  logger.info(`The catalog is ${withoutPassword(url)}`);
  let current = await startTerm(given, ports, term);
  const { address, listeners, adminUrl } = current;
  // A port that was picked stays.
  const portOf = (name: string): number => parseAddress(listeners[name]!)!.port!;
  const listen = given.listen?.map((each) => ({ ...each, port: each.port || portOf(each.name) }));
  const options = { ...given, port: given.port || portOf(MAIN_LISTENER), listen };
  const failed = deferred<Error>();
  const stopping = new Signal();
  let isStopping = false;
  let rejoining = Promise.resolve();

  async function rejoin(): Promise<void> {
    ports.tally.rejoinCount++;
    ports.health.follow(() => 'joining');
    logger.warn('Another gateway has taken over from this one, which now joins again');
    await current
      .stop()
      .catch((error: unknown) => logger.warn(`The old term did not end cleanly. ${messageOf(error)}`));
    for (let said = ''; !isStopping;) {
      try {
        return watch((current = await startTerm(options, ports, term)));
      } catch (error) {
        if (!isFailure(error, 'unavailable')) return failed.resolve(error as Error);
        if (said !== error.message) logger.error(`Joining failed, and will be tried again. ${(said = error.message)}`);
        if (!isStopping) await stopping.wait(clock, REJOIN_MS);
      }
    }
  }

  function watch(broker: Broker): void {
    void broker.failed.then((error) => {
      if (isStopping) return;
      if (error instanceof Fenced) rejoining = rejoin();
      else failed.resolve(error);
    });
  }

  watch(current);
  return {
    ...{ address, listeners, adminUrl, failed: failed.promise },
    setPassword: (...user) => current.setPassword(...user),
    rewritten: () => current.rewritten(),
    async stop() {
      isStopping = true;
      stopping.notify();
      await rejoining;
      await current.stop();
    },
  };
}
