// The values that a namespace's settings take, on the admin port and on the command line.
import { z } from 'zod/v3';
import { duration, integer, size, type Value } from './values.ts';

/** As Kafka's topic configs, -1 keeps everything. */
function orForever(limit: Value<number, number | string>): Value<number, number | string> {
  return z.custom<number | string>().transform((input, context) => {
    if (input === -1 || input === '-1' || input === 'forever') return -1;
    const { data, error } = limit.safeParse(input);
    if (!error) return data;
    context.addIssue({ code: 'custom', message: `${error.issues[0]!.message}, or forever` });
    return z.NEVER;
  });
}

/** A bare number would count as milliseconds, and "--retention 7" would then expire everything. */
const MIN_RETENTION = '1s';

export const namespaceSettings = {
  retentionMs: orForever(duration(MIN_RETENTION)),
  retentionBytes: orForever(size('1KiB')),
  // Each early seal makes a segment for all topics, so these have a floor.
  offloadMs: duration('100ms', '1d'),
  offloadBytes: size('64KiB'),
  maxTopics: integer(0),
  maxPartitions: integer(0),
  maxBytes: size(),
};
