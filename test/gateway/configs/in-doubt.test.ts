import test from 'ava';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { CreatePartitions } from '../../../src/protocol/generated/messages.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { startTestBroker } from '../../support/broker.ts';
import { batchOf, createTopic, produce } from '../../support/records.ts';
import { alter, BROKER, GROUP, overrides, TOPIC } from './support.ts';

/** A broker whose catalog commits these changes, and then reports failure. */
async function setUp(t) {
  async function openCatalog(path: string) {
    const catalog = await openSqliteCatalog(path);
    const doubtful = ['configureTopic', 'replaceConfigs', 'growTopic'].map((name) => {
      let callCount = 0;
      const doubt = (result) => (callCount++ > 0 ? result : Promise.reject(new VarveError('unavailable', 'In doubt.')));
      return [name, (...args) => catalog[name](...args).then(doubt)];
    });
    return { ...catalog, ...Object.fromEntries(doubtful) };
  }
  const wire = await (await startTestBroker(t, {}, { openCatalog })).connect();
  await createTopic(wire, 't');
  return wire;
}

for (const [type, name, config] of [
  [TOPIC, 't', 'retention.ms'],
  [BROKER, '', 'log.retention.ms'],
  [GROUP, 'g', 'consumer.session.timeout.ms'],
]) {
  test(`a retry puts ${config} in force, if the first try was committed but reported as failed`, async (t) => {
    const wire = await setUp(t);
    await overrides(wire, type, name);
    t.is(await alter(wire, type, name, [config, '50000']), ErrorCode.REQUEST_TIMED_OUT);
    t.is(await alter(wire, type, name, [config, '50000']), ErrorCode.NONE);
    t.like(await overrides(wire, type, name), { [config]: '50000' });
  });
}

test('a retry serves new partitions, if the first try was committed but reported as failed', async (t) => {
  const wire = await setUp(t);
  const grow = () => wire.call(CreatePartitions, 3, { topics: [{ name: 't', count: 2, assignments: null }] });
  await grow().then(grow);
  t.like(await produce(wire, 't', 1, batchOf(['a'])), { errorCode: ErrorCode.NONE });
});
