// Several gateways in this process, on one SQLite catalog that stands in for PostgreSQL.
import { pathToFileURL } from 'node:url';
import type { ExecutionContext } from 'ava';
import type { Ports } from '../../src/broker.ts';
import type { Connection } from '../../src/client/connection.ts';
import type { BrokerOptionsInput } from '../../src/options.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { FindCoordinator, Metadata } from '../../src/protocol/generated/messages.ts';
import { startTestBroker, temporaryFolder } from './broker.ts';
import { FakeClock } from './fake-clock.ts';
import { until } from './records.ts';
import { sharedCatalog } from './shared-catalog.ts';

/** Long, so that no takeover comes unasked. A test that wants one passes its own, or calls `fence`. */
const LEASE = '30s';

const TICK_MS = 5;

/** Runs no faster than real time, and stands still while this process does, so a loaded machine ends no lease or wait. */
function steadyClock(t: ExecutionContext) {
  const clock = new FakeClock(Date.now());
  const timer = setInterval(() => clock.advance(TICK_MS), TICK_MS);
  t.teardown(() => clearInterval(timer));
  return clock;
}

export async function startTestCluster(
  t: ExecutionContext,
  count = 3,
  shared: BrokerOptionsInput = {},
  sharedPorts: Partial<Ports> = {},
) {
  const clock = steadyClock(t);
  const folder = await temporaryFolder(t);
  const database = await sharedCatalog();
  const catalog = database.connect().open();
  const gateways = [];

  async function add(options: BrokerOptionsInput = {}, ports: Partial<Ports> = {}) {
    const link = database.connect();
    const all = {
      catalog: 'postgres://test/test',
      archive: pathToFileURL(folder).href,
      lease: LEASE,
      ...shared,
      ...options,
    };
    const broker = await startTestBroker(t, all, {
      clock,
      openLane: async (lane) => link.open(lane),
      ...sharedPorts,
      ...ports,
    });
    const row = async () =>
      (await catalog.clusterView()).gateways.findLast(({ host, port }) => `${host}:${port}` === broker.address);
    const gateway = {
      ...{ ...broker, link, row, nodeId: (await row()).nodeId, wire: await broker.connect() },
      /** As another gateway would after a lease of silence. This one then joins again, with new connections. */
      fence: async () => catalog.fenceGateway((await row()).epoch),
      async admin(path: string, body?: object) {
        const init = body && {
          method: 'POST',
          headers: { 'content-type': 'application/json' },
          body: JSON.stringify(body),
        };
        const response = await fetch(broker.adminUrl + path, init);
        const reply = await response.json();
        if (!response.ok) throw new Error(reply.message);
        return reply;
      },
    };
    gateways.push(gateway);
    return gateway;
  }

  /** Resolves once no slot is on its way, and each serving gateway has its share. */
  const settled = () =>
    until(async () => {
      const { gateways: rows, slots } = await catalog.clusterView();
      const serving = rows.filter(({ state }) => state === 'serving');
      const hasShare = ({ epoch }) =>
        slots.filter(({ owner }) => owner === epoch).length >= (0.8 * 256) / serving.length;
      const isAtRest = ({ owner, target }) => target === 0 && serving.some(({ epoch }) => epoch === owner);
      const { pulses, lastNotice } = await catalog.listen();
      return serving.every(hasShare) && slots.every(isAtRest) && pulses.every(({ seen }) => seen >= lastNotice);
    });

  const byNodeId = (id: number) => gateways.findLast(({ nodeId }) => nodeId === id);

  /** The gateway that leads a partition, as `wire` sees it once it knows of one. */
  async function leaderOf(name: string, index = 0, wire: Connection = gateways[0].wire) {
    let leaderId = -1;
    await until(async () => {
      const { topics } = await wire.call(Metadata, 12, { topics: [{ name }], allowAutoTopicCreation: false });
      return (leaderId = topics[0].partitions.find(({ partitionIndex }) => partitionIndex === index).leaderId) >= 0;
    });
    return byNodeId(leaderId);
  }

  async function coordinatorOf(
    key: string,
    kind: 'group' | 'transaction' = 'group',
    wire: Connection = gateways[0].wire,
  ) {
    let found;
    await until(
      async () =>
        (found = await wire.call(FindCoordinator, 3, { key, keyType: kind === 'group' ? 0 : 1 })).errorCode ===
        ErrorCode.NONE,
    );
    return byNodeId(found.nodeId);
  }

  for (let made = 0; made < count; made++) await add();
  await settled();
  return { folder, clock, database, catalog, gateways, add, settled, leaderOf, coordinatorOf };
}
