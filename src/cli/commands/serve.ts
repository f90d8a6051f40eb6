import { destination, pino, type DestinationStream, type Logger } from 'pino';
import { openBroker } from '../../broker.ts';
import { optionsFrom } from '../broker-options.ts';

const MAX_UNWRITTEN_LOG_BYTES = 1024 * 1024;

/** It may be a file on a disk that fills, which must not end the broker. Lines then wait, up to a limit. */
function standardOutput(): DestinationStream {
  const stream = destination({ sync: true, maxLength: MAX_UNWRITTEN_LOG_BYTES });
  // Only a write makes it try again, and one that is dropped does not count.
  return stream.on('error', () => {}).on('drop', () => stream.write(''));
}

/** JSON lines for a collector, and plain lines for a person. Writes are synchronous, so that an exit loses none. */
async function createLogger(level: string): Promise<Logger> {
  if (!process.stdout.isTTY) return pino({ level }, standardOutput());
  const { default: pretty } = await import('pino-pretty');
  return pino({ level }, pretty({ sync: true, singleLine: true, ignore: 'pid,hostname' }));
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

export async function serve(flags: Record<string, string | boolean>): Promise<void> {
  const options = optionsFrom(flags);
  const signalled = firstSignal();
  const logger = await createLogger(options.logLevel);
  // A start may wait for an archive that is silent, and is safe to end at any point.
  const broker = await Promise.race([openBroker(options, { logger }), signalled]);
  if (typeof broker === 'string') return logger.info({ signal: broker }, 'Stopping');
  if (broker.reload) process.on('SIGHUP', () => void broker.reload!());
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
