import { deepEqual, equal, notEqual } from 'node:assert/strict';
import kafkajs from 'kafkajs';
import { errorOf } from '../errors.ts';
import { Feature } from '../feature.ts';
import { like } from '../like.ts';
import { numbered } from '../records.ts';

export const feature = new Feature('configs');

const { ConfigResourceTypes, ConfigSource } = kafkajs;

feature.add("a topic's own configs are told from those it inherits", async (client) => {
  const topic = await client.createTopic(1, { 'max.message.bytes': '2048', 'cleanup.policy': 'compact, delete' });
  const configs = await client.describeConfigs(ConfigResourceTypes.TOPIC, topic);
  like(configs['max.message.bytes'], { configValue: '2048', configSource: ConfigSource.TOPIC_CONFIG });
  equal(configs['max.message.bytes']!.configSynonyms.at(-1)!.configName, 'message.max.bytes');
  equal(configs['cleanup.policy']!.configValue, 'compact,delete');
  notEqual(configs['retention.ms']!.configSource, ConfigSource.TOPIC_CONFIG);
  deepEqual(Object.keys(await client.describeConfigs(ConfigResourceTypes.TOPIC, topic, ['segment.ms'])), [
    'segment.ms',
  ]);
});

feature.add("a producer creates a missing topic exactly when the broker's configs say so", async (client) => {
  const { controller } = await client.admin.describeCluster();
  const configs = await client.describeConfigs(ConfigResourceTypes.BROKER, String(controller));
  const topic = client.topicName();
  const producer = await client.producer({ allowAutoTopicCreation: true, retry: { retries: 2 } });
  const send = (): Promise<unknown> => producer.send({ topic, messages: numbered(0, 1, { partition: 0 }) });
  if (configs['auto.create.topics.enable']!.configValue === 'true') {
    like(await client.until('the first write', send), [{ baseOffset: '0' }]);
    await client.waitForPartitions(topic, Number(configs['num.partitions']!.configValue));
  } else {
    equal(await errorOf(send()), 'UNKNOWN_TOPIC_OR_PARTITION');
  }
});

feature.add("altering a topic's configs replaces them all, and the next writes obey", async (client) => {
  const name = await client.createTopic(1, { 'segment.ms': '3600000' });
  const type = ConfigResourceTypes.TOPIC;
  const alter = (value: string, validateOnly = false): Promise<string> => {
    const resources = [{ type, name, configEntries: [{ name: 'max.message.bytes', value }] }];
    return errorOf(client.admin.alterConfigs({ resources, validateOnly }));
  };
  equal(await alter('large'), 'INVALID_CONFIG');
  equal(await alter('200'), 'NONE');
  equal(await alter('300', true), 'NONE');
  const write = (): Promise<string> => errorOf(client.send(name, [{ value: 'x'.repeat(1000) }]));
  await client.until('the limit', async () => (await write()) === 'MESSAGE_TOO_LARGE');
  await client.until(
    'the configs',
    async () => (await client.describeConfigs(type, name))['max.message.bytes']!.configValue === '200',
  );
  notEqual((await client.describeConfigs(type, name))['segment.ms']!.configSource, ConfigSource.TOPIC_CONFIG);
});
