import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DescribeConfigs } from '../../../src/protocol/generated/messages.ts';
import { codes, everyVersion, open } from '../topics/support.ts';
import { BROKER, BROKER_LOGGER, CLIENT_METRICS, GROUP, TOPIC } from './support.ts';

function resource(resourceType: number, resourceName: string | number, configurationKeys: string[] | null = null) {
  return { resourceType, resourceName: String(resourceName), configurationKeys };
}

test('every version tells an override from a default', async (t) => {
  const { connection, create } = await open(t);
  await create('orders', { configs: [{ name: 'max.message.bytes', value: ' 0500' }] });
  for (const version of everyVersion(DescribeConfigs)) {
    const resources = [resource(TOPIC, 'orders', ['max.message.bytes', 'retention.ms', 'no.such.config'])];
    const { configs } = (await connection.call(DescribeConfigs, version, { resources })).results[0]!;
    t.is(configs.length, 2);
    t.like(configs, [
      { name: 'max.message.bytes', value: '500' },
      { name: 'retention.ms', value: '-1' },
    ]);
    if (version === 0) t.like(configs, [{ isDefault: false }, { isDefault: true }]);
    else t.like(configs, [{ configSource: 1 }, { configSource: 5 }]);
    if (version >= 3) t.like(configs, [{ configType: 3 }, { configType: 5 }]);
    t.true(configs.every(({ synonyms }) => synonyms.length === 0));
  }
});

test('synonyms come strongest first', async (t) => {
  const { connection, create } = await open(t);
  await create('orders', { configs: [{ name: 'cleanup.policy', value: 'compact' }] });
  const resources = [resource(TOPIC, 'orders', ['cleanup.policy'])];
  const { results } = await connection.call(DescribeConfigs, 4, { resources, includeSynonyms: true });
  t.deepEqual(results[0]!.configs[0]!.synonyms, [
    { name: 'cleanup.policy', value: 'compact', source: 1 },
    { name: 'log.cleanup.policy', value: 'delete', source: 5 },
  ]);
});

test('no keys, or an empty list of them, means all configs', async (t) => {
  const { connection, create } = await open(t);
  await create('orders');
  const resources = [resource(TOPIC, 'orders'), resource(TOPIC, 'orders', [])];
  const { results } = await connection.call(DescribeConfigs, 4, { resources });
  t.deepEqual(
    results.map(({ configs }) => configs.length),
    [37, 37],
  );
});

test("the broker's options show under Kafka's names", async (t) => {
  const { broker, connection, nodeId } = await open(t, { defaultPartitions: 7, autoCreateTopics: false });
  const { results } = await connection.call(DescribeConfigs, 4, { resources: [resource(BROKER, nodeId)] });
  t.like(Object.fromEntries(results[0]!.configs.map((config) => [config.name, config])), {
    'advertised.listeners': { value: `PLAINTEXT://${broker.address}` },
    'auto.create.topics.enable': { value: 'false', configSource: 4, configType: 1 },
    'connections.max.reauth.ms': { value: '0', configSource: 5 },
    'num.partitions': { value: '7', configSource: 4, readOnly: true },
    'message.max.bytes': { value: '1048588', configSource: 5 },
    'log.retention.ms': { value: '-1' },
  });
});

test('each resource gets its own answer', async (t) => {
  const { connection, nodeId } = await open(t);
  const cases = [
    [ErrorCode.UNKNOWN_TOPIC_OR_PARTITION, resource(TOPIC, 'missing')],
    [ErrorCode.INVALID_TOPIC_EXCEPTION, resource(TOPIC, 'not legal')],
    [ErrorCode.NONE, resource(BROKER, '')],
    [ErrorCode.INVALID_REQUEST, resource(BROKER, nodeId + 1)],
    [ErrorCode.NONE, resource(BROKER_LOGGER, nodeId)],
    [ErrorCode.INVALID_REQUEST, resource(BROKER_LOGGER, 'x')],
    [ErrorCode.NONE, resource(CLIENT_METRICS, 'any')],
    [ErrorCode.INVALID_REQUEST, resource(GROUP, '')],
  ] as const;
  const { results } = await connection.call(DescribeConfigs, 4, { resources: cases.map(([, each]) => each) });
  t.deepEqual(
    codes(results),
    cases.map(([code]) => code),
  );
  t.true(results.every(({ configs }) => configs.length === 0));
});

test('an unknown resource type, or over 1,000 repeats, fails the whole request', async (t) => {
  const { connection, nodeId } = await open(t);
  const broker = resource(BROKER, nodeId);
  for (const resources of [[broker, resource(3, 'x')], Array(1002).fill(broker)]) {
    const { results } = await connection.call(DescribeConfigs, 4, { resources });
    t.deepEqual(codes(results), Array(resources.length).fill(ErrorCode.INVALID_REQUEST));
  }
});
