import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { ExecutionContext } from 'ava';
import { pino } from 'pino';
import { openBroker, type Ports } from '../../src/broker.ts';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { Connection, type ConnectionSettings } from '../../src/client/connection.ts';
import { resolveOptions, type BrokerOptionsInput } from '../../src/options.ts';
import { systemDisk } from '../../src/system/disk.ts';

// A copy of a data directory stands for the directory after a crash.
const identifyFile = async () => ['the same'];
// Worker threads are slow to load TypeScript. The tests that run the built broker cover them.
const inProcess = { openCatalog: openSqliteCatalog, disk: { ...systemDisk }, retriesAtStop: false, identifyFile };

export async function temporaryFolder(t: ExecutionContext) {
  const folder = await mkdtemp(join(tmpdir(), 'varve-test-'));
  t.teardown(() => rm(folder, { recursive: true, force: true }));
  return folder;
}

/** A broker in this process, on free ports, that stops with the test. `logs` collects its warnings and errors. */
export async function startTestBroker(
  t: ExecutionContext,
  options: BrokerOptionsInput = {},
  ports: Partial<Ports> = {},
) {
  const dataDir = options.dataDir ?? (await temporaryFolder(t));
  const logs: { level: number; msg: string }[] = [];
  const logger = pino({ level: 'warn' }, { write: (line) => void logs.push(JSON.parse(line)) });
  const resolved = resolveOptions({ port: 0, adminPort: 0, initialRebalanceDelay: 0, ...options, dataDir });
  const broker = await openBroker(resolved, { logger, ...inProcess, ...ports });
  t.teardown(() => broker.stop());

  async function connect(clientId?: string, settings: ConnectionSettings = {}, listener = 'main') {
    const connection = await Connection.open(broker.listeners[listener], clientId, undefined, settings);
    t.teardown(() => connection.close());
    return connection;
  }

  async function offload(request: { topic?: string; evict?: boolean; keepBytes?: number } = {}) {
    const init = { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(request) };
    const response = await fetch(`${broker.adminUrl}/offload`, init);
    const body = await response.json();
    if (!response.ok) throw new Error(body.message);
    return body;
  }

  return { ...broker, dataDir, logs, connect, offload };
}

export type TestBroker = Awaited<ReturnType<typeof startTestBroker>>;
