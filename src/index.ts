import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pino } from 'pino';
import { openBroker } from './broker.ts';
import { resolveOptions, type BrokerOptionsInput } from './options.ts';
import { VarveError } from './system/errors.ts';

export { VarveError, type FailureKind } from './system/errors.ts';

export type StartBrokerOptions = BrokerOptionsInput & {
  /** Are added, or given these passwords, before the call resolves. */
  users?: { name: string; password: string; isAdministrator?: boolean }[] | undefined;
};

export interface RunningBroker {
  /** `HOST:PORT` addresses, as Kafka clients take them. */
  brokers: string[];
  /** The `HOST:PORT` of each listener, by name: `main`, and those of `listen`. */
  listeners: Record<string, string>;
  adminUrl: string;
  /** Stops the broker and removes its folder, unless `dataDir` named one. Calling it again is harmless. */
  stop: () => Promise<void>;
}

const FOR_TESTS: BrokerOptionsInput = { port: 0, adminPort: 0, initialRebalanceDelay: 0, logLevel: 'error' };

/**
 * Starts a broker in this process: by default on free ports, in a temporary folder, with no initial rebalance delay,
 * and logging only errors, to standard error. `VARVE_*` variables play no part.
 */
export async function startBroker({ users = [], ...options }: StartBrokerOptions = {}): Promise<RunningBroker> {
  const resolved = resolveOptions(FOR_TESTS, options);
  const isUser = (user: (typeof users)[number]): boolean =>
    typeof user?.name === 'string' && typeof user.password === 'string';
  if (!Array.isArray(users) || !users.every(isUser)) {
    throw new VarveError('usage', 'users must be a list of { name, password, isAdministrator? }.');
  }
  if (resolved.readOnly && users.length > 0)
    throw new VarveError('usage', "A read-only broker has its writer's users.");
  const temporary = options.dataDir ? undefined : await mkdtemp(join(tmpdir(), 'varve-'));
  const cleanUp = async (): Promise<void> => {
    if (temporary) await rm(temporary, { recursive: true, force: true });
  };
  try {
    const logger = pino({ level: resolved.logLevel }, process.stderr);
    const broker = await openBroker({ ...resolved, dataDir: temporary ?? resolved.dataDir }, { logger });
    try {
      for (const { name, password, isAdministrator } of users)
        await broker.setPassword(name, password, isAdministrator);
    } catch (error) {
      await broker.stop();
      throw error;
    }
    let stopping: Promise<void> | undefined;
    return {
      brokers: [broker.address],
      listeners: broker.listeners,
      adminUrl: broker.adminUrl,
      stop: () => (stopping ??= broker.stop().finally(cleanUp)),
    };
  } catch (error) {
    await cleanUp();
    throw error;
  }
}
