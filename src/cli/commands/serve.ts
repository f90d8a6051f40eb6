import { closeSync } from 'node:fs';
import { isatty } from 'node:tty';
import { destination, pino, type DestinationStream, type Logger } from 'pino';
import { openBroker } from '../../broker.ts';
import { optionsFrom } from '../broker-options.ts';

const MAX_UNWRITTEN_LOG_BYTES = 1024 * 1024;

/** A disk that fills or a terminal that closes must not end the broker. Lines then wait, up to a limit. */
function standardOutput(): DestinationStream {
  const stream = destination({ sync: true, maxLength: MAX_UNWRITTEN_LOG_BYTES });
  // Only a write makes it try again, and one that is dropped does not count.
  return stream.on('error', () => {}).on('drop', () => stream.write(''));
}

/** JSON lines for a collector, and plain lines for a person. Writes are synchronous, so that an exit loses none. */
async function createLogger(level: string): Promise<Logger> {
  if (!process.stdout.isTTY) return pino({ level }, standardOutput());
  const { default: pretty } = await import('pino-pretty');
  return pino({ level }, pretty({ destination: standardOutput(), singleLine: true, ignore: 'pid,hostname' }));
}

/** After the first signal a second one ends the process at once, as it would without a listener. */
function firstSignal(): Promise<NodeJS.Signals> {
  return new Promise((resolve) => {
    const listener = (signal: NodeJS.Signals): void => {
      // Ctrl-C reaches a broker under npm twice: from the terminal, and passed on by npm.
      setTimeout(() => process.off('SIGINT', listener).off('SIGTERM', listener), 1000).unref();
      resolve(signal);
    };
    process.on('SIGINT', listener).on('SIGTERM', listener);
  });
}

/** At its exit Node restores the settings of its terminals, and aborts if one has closed meanwhile. */
function outliveTerminal(): void {
  const terminals = [0, 1, 2].filter((file) => isatty(file));
  process.once('exit', () => terminals.filter((file) => !isatty(file)).forEach((file) => closeSync(file)));
}

export async function serve(flags: Record<string, string | boolean>): Promise<void> {
  const options = optionsFrom(flags);
  const signalled = firstSignal();
  const logger = await createLogger(options.logLevel);
  let reload: (() => Promise<void>) | undefined = undefined;
  // Unheard, it would end the process. A reload by systemd sends it, and so does a terminal that closes.
  process.on('SIGHUP', () => {
    if (reload) void reload();
    else logger.info({ signal: 'SIGHUP' }, 'There are no certificates to read again. Options need a restart');
  });
  outliveTerminal();
  // A start may wait for an archive that is silent, and is safe to end at any point.
  const broker = await Promise.race([openBroker(options, { logger }), signalled]);
  if (typeof broker === 'string') return logger.info({ signal: broker }, 'Stopping');
  reload = broker.reload;
  for (const [name, address] of Object.entries(broker.listeners)) {
    if (address !== broker.address) logger.info(`Clients of the listener "${name}" connect to ${address}`);
  }
  logger.info(`Ready. Kafka clients connect to ${broker.address}, and the admin port is ${broker.adminUrl}`);

  const reason = await Promise.race([signalled, broker.failed]);
  if (reason instanceof Error) {
    await broker.stop().catch((error: unknown) => logger.error({ err: error }, 'The broker did not stop cleanly'));
    throw reason;
  }
  logger.info({ signal: reason }, 'Stopping');
  await broker.stop();
}
