import { setTimeout as sleep } from 'node:timers/promises';
import type { ExecutionContext } from 'ava';
import type { Ports } from '../../../src/broker.ts';
import { Connection } from '../../../src/client/connection.ts';
import { PEER_TIMEOUT_MS, type OpenPeer } from '../../../src/coordinator/peers/link.ts';
import { partitionFor } from '../../../src/protocol/partition-for.ts';
import type { BrokerOptionsInput } from '../../../src/options.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { OFFSETS_TOPIC, TRANSACTIONS_TOPIC } from '../../../src/storage/internal-topics.ts';
import { systemClock, type Clock } from '../../../src/system/clock.ts';
import { deferred } from '../../../src/system/signal.ts';
import { describe, ends, readCommitted, Transactor } from '../../gateway/transactions/support.ts';
import { startTestCluster } from '../../support/cluster.ts';
import { createTopic, until } from '../../support/records.ts';

export type Place = [name: string, index: number];

export const coordinatorPlace = (id = 'x'): Place => [
  TRANSACTIONS_TOPIC.name,
  partitionFor(id, TRANSACTIONS_TOPIC.partitionCount),
];
export const GROUP_PLACE: Place = [OFFSETS_TOPIC.name, partitionFor('g', OFFSETS_TOPIC.partitionCount)];

/** A request that a test holds stays held, however slow the machine is. */
const patientClock: Clock = {
  ...systemClock,
  after: (delayMs, action) => systemClock.after(delayMs === PEER_TIMEOUT_MS ? 600_000 : delayMs, action),
};

/** A request between gateways, on its way. `send` delivers it, even after its sender has given up. */
export interface Passage {
  name: string;
  request: object;
  send(): Promise<unknown>;
}

/** The connections between gateways, which a test can watch and disturb. */
function tappedPeers(t: ExecutionContext) {
  const tap = { seen: [] as Passage[], pass: (passage: Passage) => passage.send(), openPeer: undefined as OpenPeer };
  tap.openPeer = async (address) => {
    const connection = await Connection.open(address);
    t.teardown(() => connection.close());
    const call = (called, version, request) => {
      const passage = { name: called.name, request, send: () => connection.call(called, version, request) };
      tap.seen.push(passage);
      return tap.pass(passage);
    };
    // What is in the network arrives whether or not its sender has closed.
    return { call: call as Connection['call'], close() {} };
  };
  return tap;
}

function placeOf(called: unknown, request): Place {
  if (called === api.Produce) return ['t', request.topicData[0].partitionData[0].index];
  if (called === api.Fetch) return ['t', request.topics[0].partitions[0].partition];
  if (called === api.ListOffsets) return ['t', request.topics[0].partitions[0].partitionIndex];
  if (called === api.TxnOffsetCommit || called === api.OffsetFetch) return GROUP_PLACE;
  return coordinatorPlace(request.transactionalId ?? request.v3AndBelowTransactionalId ?? request.transactionalIds[0]);
}

const RETRIABLE: number[] = [
  ...[ErrorCode.NOT_LEADER_OR_FOLLOWER, ErrorCode.NOT_ENOUGH_REPLICAS, ErrorCode.KAFKA_STORAGE_ERROR],
  ...[ErrorCode.NOT_COORDINATOR, ErrorCode.COORDINATOR_NOT_AVAILABLE, ErrorCode.CONCURRENT_TRANSACTIONS],
  ErrorCode.REQUEST_TIMED_OUT,
];

function isRetriable(reply: object): boolean {
  return Object.entries(reply).some(([key, value]) => {
    if (/errorCode$/i.test(key)) return RETRIABLE.includes(value);
    return typeof value === 'object' && value !== null && !Buffer.isBuffer(value) && isRetriable(value);
  });
}

/** Three gateways, the topic `t` and both internal topics. `wire` routes and retries as a client does. */
export async function startTransactionCluster(
  t: ExecutionContext,
  { partitions = 2, options = {} as BrokerOptionsInput, ports = {} as Partial<Ports> } = {},
) {
  const tap = tappedPeers(t);
  const cluster = await startTestCluster(t, 3, options, { openPeer: tap.openPeer, clock: patientClock, ...ports });
  const { gateways, catalog } = cluster;
  await createTopic(gateways[0].wire, 't', partitions);
  await cluster.coordinatorOf('g');
  await cluster.coordinatorOf('x', 'transaction');
  let turn = 0;

  /** On a connection of its own, so that a request that is held holds no other. Nothing if that breaks. */
  async function ask(address: string, called, version: number, request: object) {
    const connection = await Connection.open(address).catch(() => undefined);
    const reply = await connection?.call(called, version, request).catch(() => undefined);
    connection?.close();
    return reply;
  }

  const askAny = (called, version: number, request: object) =>
    ask(gateways[turn++ % gateways.length].address, called, version, request);

  async function leaderAt([name, index]: Place) {
    const reply = await askAny(api.Metadata, 12, { topics: [{ name }], allowAutoTopicCreation: false });
    const leaderId = reply?.topics[0].partitions.find(({ partitionIndex }) => partitionIndex === index)?.leaderId;
    const node = reply?.brokers.find(({ nodeId }) => nodeId === leaderId);
    return node && `${node.host}:${node.port}`;
  }

  async function call(called, version: number, request: object) {
    for (; ; await sleep(5)) {
      const address = await leaderAt(placeOf(called, request));
      const reply = address && (await ask(address, called, version, request));
      if (reply && !isRetriable(reply)) return reply;
    }
  }
  const wire = { call } as Connection;

  async function askToMove([name, partitionIndex]: Place, gateway: number) {
    const nodeId = (await gateways[gateway].row())?.nodeId ?? -1;
    const topics = [{ name, partitions: [{ partitionIndex, replicas: [nodeId] }] }];
    await askAny(api.AlterPartitionReassignments, 0, { timeoutMs: 30_000, topics });
  }

  /** Resolves once every gateway knows. */
  async function move(place: Place, gateway: number) {
    await askToMove(place, gateway);
    await until(async () => (await leaderAt(place)) === gateways[gateway].address);
    await until(async () => {
      const { pulses, lastNotice } = await catalog.listen();
      return pulses.every(({ seen, stands }) => !stands || seen >= lastNotice);
    });
  }

  /** Keeps back the next request of this name, or with `isReply` its reply. `fail` makes its sender give up. */
  function hold(name: string, isReply = false) {
    const [caught, released] = [deferred<Passage>(), deferred()];
    tap.pass = async (passage) => {
      if (passage.name !== name) return passage.send();
      tap.pass = (next) => next.send();
      const reply = isReply && (await passage.send());
      caught.resolve(passage);
      await released.promise;
      return reply || passage.send();
    };
    return {
      caught: caught.promise,
      release: () => released.resolve(),
      fail: () => released.reject(new Error('lost')),
    };
  }

  /** What a consumer of committed records gets, once no transaction is open in the partition. */
  async function settledValues(partition = 0) {
    await until(async () => new Set(await ends(wire, partition)).size === 1);
    return readCommitted(wire, partition);
  }

  const stateOf = async (id = 'x') => (await describe(wire, id)).transactionState;
  const completed = (id = 'x') => until(async () => (await stateOf(id)).startsWith('Complete'));
  const count = (name: string) => tap.seen.filter((each) => each.name === name).length;
  return { ...cluster, tap, wire, move, askToMove, hold, settledValues, stateOf, completed, count };
}

/** The coordinator of `x` is on gateway 0, partition 0 of `t` on gateway 1, and the group on gateway 2. */
export async function startApart(
  t: ExecutionContext,
  protocol: Transactor['protocol'],
  settings?: Parameters<typeof startTransactionCluster>[1],
) {
  const cluster = await startTransactionCluster(t, settings);
  const places: Place[] = [coordinatorPlace(), ['t', 0], GROUP_PLACE];
  for (const [gateway, place] of places.entries()) await cluster.move(place, gateway);
  return { ...cluster, producer: await Transactor.start(cluster.wire, protocol) };
}
