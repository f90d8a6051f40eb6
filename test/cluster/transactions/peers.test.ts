import { setImmediate as nextTurn } from 'node:timers/promises';
import test from 'ava';
import { pino } from 'pino';
import { PEER_TIMEOUT_MS, type OpenPeer } from '../../../src/coordinator/peers/link.ts';
import { Peers } from '../../../src/coordinator/peers/peers.ts';
import { greet } from '../../../src/coordinator/peers/proof.ts';
import { PeerSessions } from '../../../src/coordinator/peers/sessions.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { solePlacement } from '../../../src/storage/placement.ts';
import { deferred } from '../../../src/system/signal.ts';
import { startTestCluster } from '../../support/cluster.ts';
import { FakeClock } from '../../support/fake-clock.ts';

const SECRET = 'the secret of the cluster';
const NODES = [1, 2, 3].map((id) => ({ id, host: '127.0.0.1', port: id }));

const checkOf = (producerId: number) => ({
  ...{ transactionalId: 'x', producerId, producerEpoch: 0, verifyOnly: true },
  topics: [{ name: 't', partitions: [0] }],
});

/** Gateway 1, and in memory what answers at the address of gateway 2. A check's code is its producer id. */
function rig({ secret = SECRET, id = 2 } = {}) {
  const placementOf = (self: number, given: string) => ({ ...solePlacement(NODES[self - 1], () => 0), secret: given });
  const sessions = new PeerSessions(placementOf(id, secret));
  const seen = { proofs: [] as Buffer[], sizes: [] as number[], gate: Promise.resolve(), onChanged() {} };
  const openPeer = async () => {
    const connection = { call, close() {} };
    async function call(called, _version, { authBytes, transactions }) {
      if (called === api.SaslAuthenticate) {
        const answer = sessions.authenticate(connection, authBytes);
        seen.proofs.push(authBytes, answer);
        return answer ? { authBytes: answer } : { errorCode: ErrorCode.SASL_AUTHENTICATION_FAILED };
      }
      seen.sizes.push(transactions.length);
      await seen.gate;
      const resultOf = ({ producerId }) => ({
        topicResults: [{ resultsByPartition: [{ partitionErrorCode: producerId }] }],
      });
      return { resultsByTransaction: transactions.map(resultOf) };
    }
    return connection;
  };
  const placement = { ...placementOf(1, SECRET), nodes: NODES, onChanged: (heard) => void (seen.onChanged = heard) };
  const clock = new FakeClock();
  const peers = new Peers({ placement, clock, openPeer: openPeer as OpenPeer, logger: pino({ enabled: false }) });
  return {
    seen,
    sessions,
    placement,
    clock,
    peers,
    check: (producerId = 0) => peers.get(2).check(checkOf(producerId)),
  };
}

test('peers prove the secret without sending it, and a proof is of no use a second time', async (t) => {
  const { seen, sessions, check } = rig();
  t.deepEqual(await check(), [0]);
  t.false(Buffer.concat(seen.proofs).includes(SECRET));
  const [greeting, , proof] = seen.proofs;
  const other = {};
  sessions.authenticate(other, greeting);
  t.deepEqual([sessions.authenticate(other, proof), sessions.of(other)], [undefined, undefined]);
});

for (const [what, other] of Object.entries({ 'another cluster': { secret: 'other' }, 'another gateway': { id: 3 } })) {
  test(`nothing is sent to ${what} at a peer's address`, async (t) => {
    const { seen, check } = rig(other);
    await t.throwsAsync(check(), { message: /not that gateway/ });
    t.deepEqual([seen.proofs.length, seen.sizes], [2, []]);
  });
}

test('under load checks share requests, and each gets its own answer', async (t) => {
  const { seen, check } = rig();
  const ids = Array.from({ length: 100 }, (_, id) => id);
  t.deepEqual((await Promise.all(ids.map(check))).flat(), ids);
  t.deepEqual(seen.sizes, [1, 1, 1, 1, 96]);
});

test('a peer that does not answer is given up on the clock, and then connected to again', async (t) => {
  const { seen, clock, check } = rig();
  seen.gate = deferred().promise;
  const failing = t.throwsAsync(check(), { message: /No answer/ });
  await nextTurn();
  clock.advance(PEER_TIMEOUT_MS);
  await failing;
  seen.gate = Promise.resolve();
  t.deepEqual([await check(), seen.proofs.length, clock.timerCount], [[0], 8, 0]);
});

test('a peer is given up as soon as it is taken over', async (t) => {
  const { seen, placement, peers, check } = rig();
  seen.gate = deferred().promise;
  const failing = t.throwsAsync(check(), { message: /left the cluster/ });
  await nextTurn();
  placement.nodes = [NODES[0]];
  seen.onChanged();
  await failing;
  t.is(peers.get(2), undefined);
});

test('a gateway refuses a wrong proof', async (t) => {
  const [{ wire }] = (await startTestCluster(t, 1)).gateways;
  const codes = [];
  for (const authBytes of [Buffer.from('nonsense'), greet({ nodeId: 2, lane: 'markers' }), Buffer.alloc(32)]) {
    codes.push((await wire.call(api.SaslAuthenticate, 2, { authBytes })).errorCode);
  }
  t.deepEqual(codes, [ErrorCode.ILLEGAL_SASL_STATE, ErrorCode.NONE, ErrorCode.ILLEGAL_SASL_STATE]);
});
