// A long mixed load on one broker with a bucket, to show what grows.
import { readdirSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { Attribute } from '../../../src/protocol/batch.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { DeleteTopics, IncrementalAlterConfigs, OffsetCommit } from '../../../src/protocol/generated/messages.ts';
import { withStage, type Stage } from '../archive/stage.ts';
import { checkCode } from '../generator/checks.ts';
import { Consumer } from '../generator/consumer.ts';
import { connectToCoordinator, KeyType } from '../generator/coordinator.ts';
import { jsonEvents } from '../generator/events.ts';
import { openPaced } from '../generator/paced.ts';
import type { Shape } from '../generator/shape.ts';
import { createTopic, TOPIC, withConnection } from '../generator/topic.ts';
import { Transactor } from '../generator/transactor.ts';
import { readAll } from '../loads/catch-up.ts';
import { tableOf, type Part, type Row } from '../part.ts';
import { cpuSeconds, residentMib } from '../proc.ts';
import { MB, Tally } from '../stats.ts';
import { show } from '../tables.ts';

const MINUTES = 30;
const STRETCHES = 10;
const TOPIC_RESOURCE = 2;
const ONE = { connections: 1, batchesPerRequest: 1, record: 100 };
const TIMED: Shape = { ...ONE, topic: 'timed', partitions: 16, recordsPerBatch: 10 };
const EXPIRING: Shape = { ...ONE, topic: 'expiring', partitions: 500, batchesPerRequest: 25, recordsPerBatch: 20 };
const COMPACTED: Shape = { ...ONE, topic: 'compacted', partitions: 4, recordsPerBatch: 100, record: 'lz4' };

async function configure(address: string, resourceName: string, name: string, value: string): Promise<void> {
  const resources = [{ resourceType: TOPIC_RESOURCE, resourceName, configs: [{ name, value }] }];
  const { responses } = await withConnection(address, (each) => each.call(IncrementalAlterConfigs, 1, { resources }));
  checkCode(responses[0]!.errorCode, 'IncrementalAlterConfigs');
}

/** The work beside the timed producer: each step, and the pause after it. */
async function chores(stage: Stage): Promise<{ steps: [() => Promise<unknown>, number][]; close(): void }> {
  const { address } = stage.broker;
  const archived = await stage.archive('history', 8, 200 * MB);
  await createTopic(address, 4);
  const [expiring, compacted] = [await openPaced(address, EXPIRING, 40), await openPaced(address, COMPACTED, 20)];
  await configure(address, EXPIRING.topic!, 'retention.ms', '180000');
  await configure(address, COMPACTED.topic!, 'cleanup.policy', 'compact');
  const transactor = await Transactor.open(address, 'soak');
  const batch = buildBatch(jsonEvents(10, Date.now()), { attributes: Attribute.transactional });
  const coordinator = await connectToCoordinator(address, KeyType.group, 'soak');
  let count = 0;
  async function commitOffset(): Promise<void> {
    const topics = [{ name: TOPIC, partitions: [{ partitionIndex: 0, committedOffset: BigInt(count) }] }];
    const reply = await coordinator.call(OffsetCommit, 8, { groupId: `soak-${count++ % 100}`, topics });
    checkCode(reply.topics[0]!.partitions[0]!.errorCode, 'OffsetCommit');
  }
  async function churnTopic(): Promise<void> {
    await createTopic(address, 8, 'brief');
    const request = { topicNames: ['brief'], timeoutMs: 60_000 };
    checkCode(
      (await withConnection(address, (each) => each.call(DeleteTopics, 4, request))).responses[0]!.errorCode,
      'DeleteTopics',
    );
  }
  return {
    steps: [
      [() => expiring.run(1), 0],
      [() => compacted.run(1), 0],
      [() => transactor.write(batch, 0, [0, 1, 2, 3]).then(() => transactor.commit()), 100],
      [commitOffset, 20],
      [() => withConnection(address, () => sleep(1)), 50],
      [churnTopic, 30_000],
      [() => readAll(address, 'history', archived, new Tally()), 60_000],
    ],
    close: () => [expiring, compacted, transactor, coordinator].forEach((each) => each.close()),
  };
}

async function measure(stage: Stage, seconds: number): Promise<Row[]> {
  await stage.serve(undefined, ['--local-size', '256MiB']);
  const { address, pid } = stage.broker;
  const others = await chores(stage);
  const timed = await openPaced(address, TIMED, 1000);
  const offsets = new Map(timed.acknowledged.entries());
  const consumer = new Consumer(address, { topic: TIMED.topic!, sent: timed.batch, offsets, onBatch() {} });
  const ending = new AbortController();
  const { signal } = ending;
  const rows: Row[] = [];

  async function watch(): Promise<void> {
    for (let stretch = 1; stretch <= STRETCHES; stretch++) {
      const before = cpuSeconds(pid);
      const tally = await timed.run(seconds / STRETCHES);
      rows.push({
        Minute: (stretch * seconds) / STRETCHES / 60,
        ...{ 'Resident MiB': residentMib(pid).now, 'Open files': readdirSync(`/proc/${pid}/fd`).length },
        ...{ 'CPU %': (100 * STRETCHES * (cpuSeconds(pid) - before)) / seconds },
        ...{ 'p50 ms': tally.latencyMs(50), 'p99 ms': tally.latencyMs(99) },
      });
    }
    await Promise.all([timed.verify(), consumer.reach(timed.acknowledged)]);
  }

  const repeats = others.steps.map(async ([step, pauseMs]) => {
    while (!signal.aborted) await step().then(() => sleep(pauseMs, undefined, { signal }).catch(() => {}));
  });
  await Promise.all([watch().finally(() => ending.abort()), ...repeats]).finally(() => {
    for (const each of [others, timed, consumer]) each.close();
  });
  return rows;
}

export const soak: Part = {
  name: 'soak',
  title: 'A mixed load',
  run: async ({ scale }) => ({
    tables: [tableOf(await withStage((stage) => measure(stage, MINUTES * 60 * scale)))],
    method: [
      `For ${show(MINUTES * scale)} minutes, one broker with MinIO and \`--local-size 256MiB\` takes 1,000 timed requests a ` +
        'second of 10 records, which a consumer follows. Beside them run 20,000 records a second into 500 partitions that ' +
        'expire, 2,000 into a compacted topic, transactions, commits of 100 groups, short connections, a topic that is ' +
        'created and deleted, and each minute a replay of 200 MB.',
    ],
  }),
};
