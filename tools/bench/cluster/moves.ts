import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { SLOT_COUNT } from '../../../src/catalog/cluster-rows.ts';
import { AlterPartitionReassignments } from '../../../src/protocol/generated/messages.ts';
import type { Cluster } from '../../services/cluster.ts';
import type { Gateway } from '../../services/gateway.ts';
import { VARVE_MAIN } from '../../services/varve.ts';
import { checkCode } from '../generator/checks.ts';
import { Producer } from '../generator/producer.ts';
import { createTopic, withConnection } from '../generator/topic.ts';
import { GB, MB } from '../stats.ts';
import { show } from '../tables.ts';
import { startBucketProxy, type BucketProxy } from '../bucket-proxy.ts';
import { BULK, produceFor } from './bulk.ts';
import { tableOf, type Part, type Row } from '../part.ts';
import { DOUBT_MS, PAUSE_MS, Probe } from './probe.ts';
import { ask, during, withCluster } from './stage.ts';

/** Just short of the size at which a gateway seals. */
const FULL_JOURNAL_BYTES = 16.5 * MB;
const WAIT_MS = 60_000;

async function until(holds: () => Promise<boolean>, what: string): Promise<void> {
  for (const deadlineMs = Date.now() + WAIT_MS; !(await holds()); await sleep(DOUBT_MS)) {
    if (Date.now() > deadlineMs) throw new Error(`${what} took over ${WAIT_MS / 1000} s`);
  }
}

/** Resolves once both gateways serve, and neither has much less than half of the slots. */
function untilShared(cluster: Cluster): Promise<void> {
  const holders = `select count(*) from (select from varve.slots where target = 0 group by owner
    having owner > 0 and count(*) >= ${0.45 * SLOT_COUNT}) as holders`;
  return until(async () => (await ask(cluster, holders)) === 2, 'Sharing the slots').then(() => cluster.settled());
}

interface Event {
  name: string;
  cause(leader: Gateway, probe: Probe): Promise<unknown>;
  /** Brings the gateway back. */
  undo?(leader: Gateway): Promise<unknown>;
}

async function reassign(leader: Gateway, probe: Probe): Promise<void> {
  const taker = (await probe.locate()).nodes.find(({ address }) => address !== leader.address)!;
  const topics = [{ name: probe.topic, partitions: [{ partitionIndex: 0, replicas: [taker.nodeId] }] }];
  const reply = await withConnection(taker.address, (wire) => wire.call(AlterPartitionReassignments, 0, { topics }));
  for (const { errorCode } of [reply, ...reply.responses[0]!.partitions]) checkCode(errorCode, 'A reassignment');
}

const restart = (gateway: Gateway) => gateway.start();
const HAND_OVERS: Event[] = [
  {
    name: '`varve drain`',
    cause: ({ adminUrl }) => promisify(execFile)(process.execPath, [VARVE_MAIN, 'drain', '--admin', adminUrl]),
    undo: (leader) => leader.admin('/drain', { undo: true }),
  },
  { name: 'SIGTERM', cause: (leader) => leader.stop('SIGTERM'), undo: restart },
  { name: 'AlterPartitionReassignments', cause: reassign },
];
const FAILURES: Event[] = [
  {
    name: 'kill -9, disk wiped',
    // Nobody waits for the files to go, but the restart.
    cause: (leader) => leader.stop('SIGKILL'),
    undo: (leader) => leader.wipeDisk().then(() => leader.start()),
  },
  {
    name: 'SIGSTOP',
    cause: async (leader) => leader.signal('SIGSTOP'),
    undo: async (leader) => leader.signal('SIGCONT'),
  },
];

async function measureEvent(cluster: Cluster, proxy: BucketProxy, event: Event, probe: Probe, fillBytes = 0) {
  const { address } = (await probe.locate()).leader!;
  const running = cluster.gateways.filter(({ pid }) => pid);
  const leader = running.find((gateway) => gateway.address === address)!;
  probe.witness = running.find((gateway) => gateway !== leader)!.address;
  await leader.admin('/offload', {});
  await probe.fill(fillBytes);
  const journalBytes = await ask(cluster, 'select coalesce(sum(length(frame)), 0) from varve.journal');
  let gapMs = 0;
  const move = async () => {
    await event.cause(leader, probe);
    await until(async () => (await probe.locate()).leader?.address === probe.witness, 'The move');
  };
  const { up, down, seconds } = await during(
    { up: () => proxy.bytes.up, down: () => proxy.bytes.down },
    async () => (gapMs = await probe.longestGapMs(move)),
  );
  probe.close();
  await event.undo?.(leader);
  await untilShared(cluster);
  return {
    ...{ 'Journal MB': journalBytes / MB, 'Longest gap ms': gapMs, 'In all ms': seconds * 1000 },
    ...{ 'To the bucket kB': up / 1000, 'From the bucket kB': down / 1000 },
  };
}

/** Through a gateway of its own, which the proxy does not slow. */
async function writeLarge(cluster: Cluster, topic: string, sizeBytes: number): Promise<void> {
  const loader = await cluster.add();
  const shape = { ...BULK, topic, partitions: 1, batchesPerRequest: 1, recordsPerBatch: 960 };
  const producer = await Producer.open(loader.address, shape);
  await produceFor(producer, Infinity, sizeBytes);
  await producer.verify().finally(() => producer.close());
  await loader.stop();
}

async function measure(cluster: Cluster, largeGb: number): Promise<string[]> {
  await writeLarge(cluster, 'large', largeGb * GB);
  const proxy = await startBucketProxy(cluster.minio.endpoint, 0);
  const { address } = await cluster.add(proxy.args);
  await createTopic(address, 1, 'small');
  const [small, large] = [new Probe('small', address), new Probe('large', address)];
  await small.fill(MB);
  const joining = await during({}, () => Promise.all([cluster.add(proxy.args), untilShared(cluster)]));

  const holdings = new Map([small, large].map((probe) => [probe, probe === small ? '1 MB' : `${show(largeGb)} GB`]));
  const row = async (event: Event, probe: Probe, fillBytes?: number): Promise<Row> => ({
    ...{ Event: event.name, 'Partition holds': holdings.get(probe) },
    ...(await measureEvent(cluster, proxy, event, probe, fillBytes)),
  });
  const rows = [];
  for (const event of FAILURES) rows.push(await row(event, large), await row(event, large, FULL_JOURNAL_BYTES));
  for (const event of HAND_OVERS) rows.push(await row(event, small), await row(event, large));
  return [tableOf([{ Event: 'A second gateway starts', 'Has its share after s': joining.seconds }]), tableOf(rows)];
}

export const moves: Part = {
  name: 'moves',
  title: 'Hand-over and failover',
  run: async ({ largeGb }) => ({
    tables: await withCluster((cluster) => measure(cluster, largeGb)),
    method: [
      'Two gateways run on the default lease. A share is 45% of the slots or more, timed from the launch of the process.',
      `Each event strikes the partition's leader, once. A producer writes one record at a time, ${PAUSE_MS} ms apart. ` +
        `It asks the other gateway for the leader after a refusal, and every ${DOUBT_MS} ms while it has no answer. ` +
        'A real client adds its own back-off, and waits out its request timeout at a frozen gateway.',
      '"In all" runs from the start of the event until the command or process has ended and the new leader has taken a write.',
      "A proxy counts both gateways' bytes to and from the bucket in that time, headers included.",
    ],
  }),
};
