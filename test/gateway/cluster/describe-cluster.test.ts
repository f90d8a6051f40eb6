import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { DescribeCluster } from '../../../src/protocol/generated/messages.ts';
import { everyVersion, open } from '../topics/support.ts';

test('every version agrees with Metadata', async (t) => {
  const { broker, connection, clusterId, nodeId } = await open(t);
  for (const version of everyVersion(DescribeCluster)) {
    const reply = await connection.call(DescribeCluster, version, { includeClusterAuthorizedOperations: true });
    t.like(reply, { errorCode: 0, clusterId, controllerId: nodeId, clusterAuthorizedOperations: 8096 });
    t.deepEqual(
      reply.brokers.map(({ brokerId, host, port }) => [brokerId, `${host}:${port}`]),
      [[nodeId, broker.address]],
    );
  }
});

test('only broker endpoints are described', async (t) => {
  const { connection } = await open(t);
  const ask = async (endpointType: number) => (await connection.call(DescribeCluster, 1, { endpointType })).errorCode;
  t.is(await ask(2), ErrorCode.MISMATCHED_ENDPOINT_TYPE);
  t.is(await ask(9), ErrorCode.UNSUPPORTED_ENDPOINT_TYPE);
});
