// A cluster to measure, and the meters on its servers.
import { messageOf } from '../../../src/system/errors.ts';
import { startCluster, type Cluster } from '../../services/cluster.ts';
import { childrenCpuSeconds, cpuSeconds } from '../proc.ts';

/** Starts PostgreSQL and MinIO, and no gateway yet. */
export async function withCluster<T>(use: (cluster: Cluster) => Promise<T>): Promise<T> {
  const cluster = await startCluster({ gateways: 0, args: ['--local-size', '1GiB'] });
  try {
    return await use(cluster);
  } catch (error) {
    const outputs = cluster.gateways.map((gateway) => gateway.output().slice(-2000)).join('\n');
    throw new Error(`${messageOf(error)}\nThe gateways' last output:\n${outputs}`, { cause: error });
  } finally {
    await cluster.stop();
  }
}

/** The one number that a query of the catalog gives. */
export async function ask({ postgres, catalogUrl }: Cluster, query: string): Promise<number> {
  const [row] = await postgres.query(query, catalogUrl);
  return Number(Object.values(row!)[0]);
}

/** Restarts PostgreSQL, so it comes before the first gateway. */
export async function countStatements({ postgres }: Cluster): Promise<void> {
  await postgres.query("alter system set shared_preload_libraries = 'pg_stat_statements'");
  await postgres.restart();
  await postgres.query('create extension pg_stat_statements');
}

/** How many statements like `pattern` the catalog has run, BEGIN and COMMIT included. */
export async function statements({ postgres }: Cluster, pattern = '%'): Promise<number> {
  const [row] = await postgres.query<{ calls: string }>(
    `select coalesce(sum(calls), 0) as calls from pg_stat_statements join pg_database on oid = dbid
     where datname <> current_database() and query like '${pattern}'`,
  );
  return Number(row!.calls);
}

export const flushes = (cluster: Cluster) => statements(cluster, '%insert into journal %');
export const seals = (cluster: Cluster) => statements(cluster, 'delete from "journal"%');
export const walBytes = (cluster: Cluster) => ask(cluster, "select pg_current_wal_lsn() - '0/0'");

/** Of the server and all its processes. */
export async function postgresCpuSeconds(cluster: Cluster): Promise<number> {
  const server = await ask(cluster, "select split_part(pg_read_file('postmaster.pid'), chr(10), 1)");
  const children = await cluster.postgres.query<{ pid: number }>('select pid from pg_stat_activity');
  let seconds = cpuSeconds(server);
  for (const { pid } of children) {
    try {
      seconds += cpuSeconds(pid);
    } catch {
      // It has ended, and counts among the server's children.
    }
  }
  return seconds + childrenCpuSeconds(server);
}

/** Returns how far each meter moved during the work, and how long that took. */
export async function during<Name extends string>(
  meters: Record<Name, () => number | Promise<number>>,
  work: () => Promise<unknown>,
): Promise<Record<Name | 'seconds', number>> {
  const names = Object.keys(meters) as Name[];
  const read = () => Promise.all(names.map(async (name) => meters[name]()));
  const before = await read();
  const startMs = performance.now();
  await work();
  const seconds = (performance.now() - startMs) / 1000;
  const moves = (await read()).map((value, index) => [names[index], value - before[index]!]);
  return { ...Object.fromEntries(moves), seconds };
}
