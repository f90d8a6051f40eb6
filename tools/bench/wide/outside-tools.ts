// Clients that we did not write, on both brokers. Most of them tire before a broker does.
import { execFile } from 'node:child_process';
import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { installKafka } from '../../services/kafka.ts';
import { CONTENDERS, type Running } from '../contenders.ts';
import { createTopic, readEndOffsets } from '../generator/topic.ts';
import { tableOf, timeMs, type Part, type Row } from '../part.ts';
import { cpuSeconds } from '../proc.ts';
import { expect, ROUNDS, spread } from '../rounds.ts';
import { median } from '../stats.ts';

const RECORD = 'x'.repeat(100);
const PARTITIONS = 4;

interface Job {
  address: string;
  topic: string;
  count: number;
}

interface Tool {
  name: string;
  count: number;
  /** The tool whose topic it reads. */
  reads?: string;
  /** Resolves with its own figure, if it gives one. The figure is otherwise records a second. */
  run(job: Job): Promise<number | void>;
}

async function output(program: string, args: string): Promise<string> {
  return (await promisify(execFile)(program, args.split(' '), { maxBuffer: 2 ** 30 })).stdout;
}

async function javaTool(name: string, { address, topic, count }: Job, more: string, figure: RegExp): Promise<number> {
  const flags = `--bootstrap-server ${address} --topic ${topic} --num-records ${count} ${more}`.trim();
  const text = await output('java', `-cp ${await installKafka()} org.apache.kafka.tools.${name} ${flags}`);
  const found = [...text.matchAll(figure)].at(-1);
  if (!found) throw new Error(`${name} gave no figure: ${text.slice(-500)}`);
  return Number(found[1]);
}

async function sendByKafkajs({ address, topic, count }: Job): Promise<void> {
  const client = new Kafka({ brokers: [address], logLevel: logLevel.NOTHING });
  const producer = client.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  const messages = Array.from({ length: 500 }, () => ({ value: RECORD }));
  await producer.connect();
  for (let sent = 0; sent < count; sent += messages.length) await producer.send({ topic, messages });
  await producer.disconnect();
}

async function toolsFor(scale: number): Promise<Tool[]> {
  const some = (count: number) => Math.ceil((count * scale) / 500) * 500;
  const lines = join(await mkdtemp(join(tmpdir(), 'lines-')), 'lines');
  await writeFile(lines, `${RECORD}\n`.repeat(some(2e6)));
  return [
    {
      ...{ name: 'ProducerPerformance', count: some(2e6) },
      run: (job) => javaTool('ProducerPerformance', job, '--record-size 100 --throughput -1', /([\d.]+) records\/sec/g),
    },
    {
      ...{ name: 'ConsumerPerformance', count: some(2e6), reads: 'ProducerPerformance' },
      // The last column is the rate without the group's start.
      run: (job) => javaTool('ConsumerPerformance', job, '', /, ([\d.]+)$/gm),
    },
    {
      ...{ name: 'EndToEndLatency, mean ms', count: some(5000) },
      run: (job) => javaTool('EndToEndLatency', job, '--producer-acks all --record-size 100', /Avg latency: ([\d.]+)/g),
    },
    {
      ...{ name: 'kcat -P', count: some(2e6) },
      run: async ({ address, topic }) => void (await output('kcat', `-P -b ${address} -t ${topic} -l ${lines}`)),
    },
    {
      ...{ name: 'kcat -C', count: some(2e6), reads: 'kcat -P' },
      async run({ address, topic, count }) {
        const queue = '-X queued.min.messages=10000000 -X queued.max.messages.kbytes=1000000';
        const dots = await output('kcat', `-C -b ${address} -t ${topic} -o beginning -c ${count} -f . ${queue}`);
        expect('Records read', dots.length, count);
      },
    },
    { name: 'kafkajs producer', count: some(200_000), run: sendByKafkajs },
  ];
}

async function runOnce(tool: Tool, { address, pid }: Running, round: number) {
  const topic = `${(tool.reads ?? tool.name).replace(/\W+/g, '-')}-${round}`;
  if (!tool.reads) await createTopic(address, PARTITIONS, topic);
  const before = cpuSeconds(pid);
  let figure: number | void = undefined;
  const ms = await timeMs(async () => (figure = await tool.run({ address, topic, count: tool.count })));
  const cpuUs = ((cpuSeconds(pid) - before) * 1e6) / tool.count;
  const ends = await readEndOffsets(address, PARTITIONS, undefined, topic);
  expect(
    `Records of ${topic}`,
    ends.reduce((sum, end) => sum + end),
    tool.count,
  );
  return { figure: figure ?? tool.count / (ms / 1000), cpuUs };
}

export const outsideTools: Part = {
  name: 'tools',
  title: "Others' tools",
  async run({ scale }) {
    const contenders = CONTENDERS.filter(({ flushesEachWrite }) => !flushesEachWrite);
    const brokers: Running[] = [];
    const rows: Row[] = [];
    try {
      for (const contender of contenders) brokers.push(await contender.start({}));
      for (const tool of await toolsFor(scale)) {
        const rounds = brokers.map((): Awaited<ReturnType<typeof runOnce>>[] => []);
        for (let round = 0; round <= ROUNDS; round++) {
          for (const [at, broker] of brokers.entries()) rounds[at]!.push(await runOnce(tool, broker, round));
        }
        const [own, theirs] = rounds.map((each) => each.slice(1));
        const [figures, cpus] = [
          (all = own!) => spread(all.map(({ figure }) => figure)),
          (all = own!) => median(all.map(({ cpuUs }) => cpuUs)),
        ];
        rows.push({
          Tool: tool.name,
          Varve: figures(),
          Kafka: figures(theirs),
          'Varve CPU µs': cpus(),
          'Kafka CPU µs': cpus(theirs),
        });
      }
    } finally {
      for (const broker of brokers) await broker.stop();
    }
    return {
      tables: [tableOf(rows)],
      method: [
        `Records of 100 bytes in ${PARTITIONS} partitions, on each tool's defaults, but that kcat may queue all that it reads. ` +
          "Figures are records a second unless the row says otherwise, and the broker's CPU for each record.",
        `The brokers take turns: one round to warm them, then the median of ${ROUNDS}, with the range.`,
      ],
    };
  },
};
