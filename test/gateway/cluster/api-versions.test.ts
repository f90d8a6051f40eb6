import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { clusterHandlers } from '../../../src/gateway/handlers/cluster/index.ts';
import { configHandlers } from '../../../src/gateway/handlers/configs/index.ts';
import { topicHandlers } from '../../../src/gateway/handlers/topics/index.ts';
import { ApiVersions, Produce, type ApiVersionsRequestInput } from '../../../src/protocol/generated/messages.ts';
import { everyVersion, open } from '../topics/support.ts';

const adminHandlers = [...topicHandlers, ...configHandlers, ...clusterHandlers];
const software = { clientSoftwareName: 'a-client.js', clientSoftwareVersion: '1.0' };

test('the admin APIs are served from version 0 to the newest', (t) => {
  for (const { api, versions } of adminHandlers) t.deepEqual(versions, [0, api.request.maxVersion], api.name);
});

test('every version lists each API once, from version 0', async (t) => {
  const { connection } = await open(t);
  for (const version of everyVersion(ApiVersions)) {
    const { errorCode, apiKeys } = await connection.call(ApiVersions, version, software);
    t.is(errorCode, ErrorCode.NONE);
    t.is(new Set(apiKeys.map(({ apiKey }) => apiKey)).size, apiKeys.length);
    t.true(apiKeys.every(({ minVersion }) => minVersion === 0));
    // librdkafka compresses only for a broker that lists Produce v0.
    t.true(apiKeys.some(({ apiKey }) => apiKey === Produce.key));
    for (const { api, versions } of adminHandlers) {
      t.is(apiKeys.find(({ apiKey }) => apiKey === api.key)?.maxVersion, versions[1]);
    }
  }
});

test('a request that is too new gets a v0 reply with the versions to use, and the connection stays open', async (t) => {
  const { connection } = await open(t);
  const response: typeof ApiVersions.response = {
    ...ApiVersions.response,
    firstFlexible: Infinity,
    read(reader) {
      const body = ApiVersions.response.read(reader, 0);
      t.is(reader.remaining, 0);
      return body;
    },
  };
  const { errorCode, apiKeys } = await connection.call({ ...ApiVersions, response }, 99, software);
  t.is(errorCode, ErrorCode.UNSUPPORTED_VERSION);
  const maxVersion = ApiVersions.request.maxVersion;
  t.like(
    apiKeys.find(({ apiKey }) => apiKey === ApiVersions.key),
    { minVersion: 0, maxVersion },
  );
  t.is((await connection.call(ApiVersions, maxVersion, software)).errorCode, ErrorCode.NONE);
});

test('a malformed software name or version is refused', async (t) => {
  const { connection } = await open(t);
  for (const label of ['', 'a b', 'a_b', '-a', '1.', 'a\n']) {
    for (const field of Object.keys(software)) {
      const reply = await connection.call(ApiVersions, 3, { ...software, [field]: label });
      t.deepEqual([reply.errorCode, reply.apiKeys], [ErrorCode.INVALID_REQUEST, []]);
    }
  }
});

test('a client that meant to reach another cluster or node is told to bootstrap again', async (t) => {
  const { connection, clusterId, nodeId } = await open(t);
  const ask = async (ids: ApiVersionsRequestInput) =>
    (await connection.call(ApiVersions, 5, { ...software, ...ids })).errorCode;
  t.is(await ask({ clusterId, nodeId }), ErrorCode.NONE);
  t.is(await ask({ clusterId: 'other', nodeId }), ErrorCode.REBOOTSTRAP_REQUIRED);
  t.is(await ask({ clusterId, nodeId: nodeId + 1 }), ErrorCode.REBOOTSTRAP_REQUIRED);
  t.is(await ask({ clusterId }), ErrorCode.INVALID_REQUEST);
  t.is(await ask({ nodeId }), ErrorCode.INVALID_REQUEST);
});
