import test from 'ava';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { FindCoordinator, Metadata } from '../../../src/protocol/generated/messages.ts';
import { setUp, versionsOf } from './support.ts';

test('every version names this broker as the coordinator, and the offsets topic then exists', async (t) => {
  const { broker, connection } = await setUp(t);
  for (const version of versionsOf(FindCoordinator)) {
    const reply = await connection.call(FindCoordinator, version, { key: 'a', coordinatorKeys: ['a', 'b'] });
    t.deepEqual(
      reply.coordinators.map(({ key }) => key),
      version < 4 ? [] : ['a', 'b'],
    );
    for (const { errorCode, host, port } of version < 4 ? [reply] : reply.coordinators) {
      t.deepEqual([errorCode, `${host}:${port}`], [ErrorCode.NONE, broker.address]);
    }
  }
  const { topics } = await connection.call(Metadata, 1, { topics: null });
  t.like(topics, [{ name: '__consumer_offsets', isInternal: true }]);
});

test('other kinds of coordinator are refused with a reason', async (t) => {
  const { connection } = await setUp(t);
  const refusal = (feature: string) => ({
    errorCode: ErrorCode.INVALID_REQUEST,
    errorMessage: `This broker does not support ${feature}.`,
    nodeId: -1,
  });
  t.like(await connection.call(FindCoordinator, 3, { key: 'a', keyType: 3 }), refusal('coordinators of type 3'));
  const { coordinators } = await connection.call(FindCoordinator, 6, { coordinatorKeys: ['a'], keyType: 2 });
  t.like(coordinators, [refusal('share groups')]);
});
