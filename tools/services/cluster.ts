// PostgreSQL, MinIO and some built gateways, as real processes on loopback.
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SLOT_COUNT } from '../../src/catalog/cluster-rows.ts';
import { Teardown } from '../../src/system/teardown.ts';
import { Gateway } from './gateway.ts';
import { startMinio, type Minio } from './minio.ts';
import { startPostgres, type Postgres } from './postgres.ts';
import { isListening } from './process.ts';
import { startRelay, type Relay } from './relay.ts';
import { VARVE_MAIN } from './varve.ts';

const ARCHIVE = 's3://varve/cluster';
const SETTLE_MS = 120_000;

export interface ClusterSetup {
  /** Three, unless given. */
  gateways?: number;
  /** More arguments for each `serve`. */
  args?: readonly string[];
  /** Puts a relay in each of a gateway's ways: to the catalog, to the bucket, and from clients and peers. */
  relayed?: boolean;
  /** Node's own flags for each gateway, such as a profiler's. */
  nodeArgs?: readonly string[];
  /** Another build's dist/cli/main.js. */
  main?: string;
}

export type Way = 'catalog' | 'bucket' | 'clients';
export type ClusterGateway = Gateway & { relays: Partial<Record<Way, Relay>> };

export interface Cluster {
  postgres: Postgres;
  minio: Minio;
  catalogUrl: string;
  archiveUrl: string;
  gateways: ClusterGateway[];
  /** Starts one more, with further arguments. */
  add(args?: readonly string[]): Promise<ClusterGateway>;
  /** Resolves once just the running gateways are in the cluster, and those that serve have slots, with none on its way. */
  settled(): Promise<void>;
  /** Kills everything, and removes its data. */
  stop(): Promise<void>;
}

/** Below the ports that the system hands out, so that nothing takes one while its gateway is down. */
async function lastingPort(): Promise<number> {
  const port = 10_000 + Math.floor(Math.random() * 20_000);
  return (await isListening(port)) ? lastingPort() : port;
}

async function assemble(setup: ClusterSetup, teardown: Teardown): Promise<Cluster> {
  const folder = await mkdtemp(join(tmpdir(), 'varve-cluster-'));
  teardown.add(() => rm(folder, { recursive: true, force: true }));
  const postgres = await startPostgres();
  teardown.add(() => postgres.stop());
  const minio = await startMinio();
  teardown.add(async () => void (await minio.stop()));
  const [catalogUrl] = await Promise.all([postgres.createDatabase(), minio.createBucket('varve')]);
  // A developer's own settings have no place here.
  const env = { PATH: process.env.PATH, HOME: folder, ...minio.env };
  const gateways: ClusterGateway[] = [];

  async function add(more: readonly string[] = []): Promise<ClusterGateway> {
    const relays: ClusterGateway['relays'] = {};
    async function through(way: Way, target: string): Promise<URL> {
      const url = new URL(target);
      if (!setup.relayed) return url;
      const relay = (relays[way] = await startRelay(Number(url.port)));
      teardown.add(async () => relay.close());
      url.port = `${relay.port}`;
      return url;
    }
    const [port, adminPort] = [await lastingPort(), await lastingPort()];
    const { host: address } = await through('clients', `tcp://127.0.0.1:${port}`);
    const args = [
      ...['--catalog', (await through('catalog', catalogUrl)).href],
      ...['--archive', ARCHIVE, '--s3-endpoint', (await through('bucket', minio.endpoint)).origin],
      ...(setup.args ?? []),
      ...more,
    ];
    const [main, dataDir] = [setup.main ?? VARVE_MAIN, join(folder, `${port}`)];
    const gateway = Object.assign(
      new Gateway({ main, dataDir, port, adminPort, address, args, env, nodeArgs: setup.nodeArgs }),
      { relays },
    );
    teardown.add(async () => void (await gateway.stop('SIGKILL')));
    await gateway.start();
    gateways.push(gateway);
    return gateway;
  }

  async function settled(): Promise<void> {
    const holdings = `select state, (select count(*)::int from slots where owner = epoch and target = 0) as slots
      from gateways`;
    for (const deadline = Date.now() + SETTLE_MS; ; await sleep(200)) {
      const rows = await postgres.query<{ state: string; slots: number }>(holdings, catalogUrl);
      const isAtRest =
        rows.length === gateways.filter(({ pid }) => pid).length &&
        rows.every(({ state, slots }) => (state === 'serving' ? slots > 0 : state === 'draining')) &&
        rows.reduce((sum, { slots }) => sum + slots, 0) >= SLOT_COUNT;
      if (isAtRest) return;
      if (Date.now() > deadline) throw new Error(`The cluster did not settle: ${JSON.stringify(rows)}`);
    }
  }

  const starts = await Promise.allSettled(Array.from({ length: setup.gateways ?? 3 }, () => add()));
  for (const start of starts) if (start.status === 'rejected') throw start.reason;
  if (gateways.length > 0) await settled();
  return { postgres, minio, catalogUrl, archiveUrl: ARCHIVE, gateways, add, settled, stop: () => teardown.run() };
}

export async function startCluster(setup: ClusterSetup = {}): Promise<Cluster> {
  const teardown = new Teardown();
  return assemble(setup, teardown).catch(async (error: unknown) => {
    await teardown.run();
    throw error;
  });
}
