import { stdSerializers, type Logger } from 'pino';
import { KafkaError } from '../protocol/errors.ts';
import { VarveError } from '../system/errors.ts';

/** Keeps stack traces for faults of the program. A failure that explains itself, such as an outage, gets none. */
export function withPlainFailures(logger: Logger): Logger {
  const err = (error: Error): unknown =>
    error instanceof VarveError || error instanceof KafkaError ? { message: error.message } : stdSerializers.err(error);
  return logger.child({}, { serializers: { err } });
}
