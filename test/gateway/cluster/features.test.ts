import test from 'ava';
import { defineHandler } from '../../../src/gateway/handler.ts';
import { featureLevels } from '../../../src/gateway/handlers/cluster/features.ts';
import { handlers } from '../../../src/gateway/handlers/index.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import {
  ApiVersions,
  ConsumerGroupHeartbeat,
  EndTxn,
  UpdateFeatures,
} from '../../../src/protocol/generated/messages.ts';
import { everyVersion, open } from '../topics/support.ts';

test('a feature is on only where its protocol is served', (t) => {
  const older = featureLevels([defineHandler(EndTxn, [0, 4], () => null)]);
  t.deepEqual([...older.keys()], ['metadata.version']);
  const newer = featureLevels([
    defineHandler(EndTxn, [0, 5], () => null),
    defineHandler(ConsumerGroupHeartbeat, [0, 1], () => null),
  ]);
  t.like(Object.fromEntries(newer), { 'transaction.version': 2, 'group.version': 1 });
});

test('ApiVersions finalizes each feature, under an epoch that the Java client heeds', async (t) => {
  const { connection } = await open(t);
  const reply = await connection.call(ApiVersions, 3, { clientSoftwareName: 'test', clientSoftwareVersion: '1' });
  const levels = [...featureLevels(handlers)];
  t.deepEqual(
    reply.finalizedFeatures.map(({ name, maxVersionLevel }) => [name, maxVersionLevel]),
    levels,
  );
  t.deepEqual(
    reply.supportedFeatures.map(({ name, maxVersion }) => [name, maxVersion]),
    levels,
  );
  t.true(reply.finalizedFeaturesEpoch >= 0);
});

test('a feature can be updated only to the level that it has', async (t) => {
  const { connection } = await open(t);
  const level = featureLevels(handlers).get('metadata.version')!;
  for (const version of everyVersion(UpdateFeatures)) {
    const update = async (feature: string, maxVersionLevel: number) =>
      (await connection.call(UpdateFeatures, version, { featureUpdates: [{ feature, maxVersionLevel }] })).errorCode;
    t.is(await update('metadata.version', level), ErrorCode.NONE);
    t.is(await update('metadata.version', level - 1), ErrorCode.INVALID_UPDATE_VERSION);
    t.is(await update('share.version', 1), ErrorCode.INVALID_UPDATE_VERSION);
  }
});
