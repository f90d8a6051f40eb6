import test from 'ava';
import { pino } from 'pino';
import { withPlainFailures } from '../../src/wiring/plain-failures.ts';
import { VarveError } from '../../src/system/errors.ts';

test('only a failure that nothing explains is logged with its stack', (t) => {
  const logged = [];
  const logger = withPlainFailures(pino({}, { write: (line) => void logged.push(JSON.parse(line).err) }));
  for (const err of [new VarveError('unavailable', 'Away.'), undefined, new TypeError('Oops.')])
    logger.error({ err }, 'x');
  t.deepEqual(logged.slice(0, 2), [{ message: 'Away.' }, undefined]);
  t.regex(logged[2].stack, /Oops/);
});
