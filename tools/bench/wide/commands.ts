// Every command and route of one machine, on a tiny broker and on two large ones.
import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { OffsetCommit } from '../../../src/protocol/generated/messages.ts';
import { startVarve, VARVE_MAIN, type Varve } from '../../services/varve.ts';
import { checkCode } from '../generator/checks.ts';
import { connectToCoordinator, KeyType } from '../generator/coordinator.ts';
import { Producer } from '../generator/producer.ts';
import { tableOf, timeMs, type Part, type Row } from '../part.ts';
import { expect } from '../rounds.ts';
import { withProbe } from '../scale/probe.ts';
import { createTopics, namespaceOf, TENANT } from '../scale/topics.ts';
import { MB } from '../stats.ts';
import { show } from '../tables.ts';
import { STREAMS_METHOD, timeStreams } from './streams.ts';

const SIZES = { Tiny: 0.001, Large: 0.1, 'Ten times that': 1 };
const LARGEST = { topics: 200_000, partitions: 10_000, sizeBytes: 1000 * MB, groups: 10_000 };
const NAMESPACE = namespaceOf(0);
const GROUP = 'group-0';

/** In an order in which each can work. Each calls the route of its name, so the routes are timed with them. */
const onRunning = (passwordFile: string) =>
  [
    'offload; segments wide; verify; verify --deep; replay wide; offload --evict; replay wide --from 0; status',
    'topics list; topics list no-such-text; topics describe wide; topics create spare; topics set spare retention.ms=7d',
    'topics unset spare retention.ms; topics add-partitions spare 1; topics delete spare --yes',
    `groups list; groups rewind ${GROUP} --to earliest --topic wide; groups describe ${GROUP}; groups delete ${GROUP} --yes`,
    `users add ann --password-file ${passwordFile}; users passwd ann --password-file ${passwordFile}`,
    `users grant ann; users revoke ann; users list; tenants create ${TENANT}; tenants add-user ${TENANT} ann`,
    `namespaces create ${NAMESPACE}; namespaces adopt ${NAMESPACE} --all; namespaces set ${NAMESPACE} --max-size 1TiB`,
    `namespaces show ${NAMESPACE}; namespaces list; tenants show ${TENANT}; tenants list`,
    `namespaces create ${TENANT}.spare; namespaces delete ${TENANT}.spare; tenants create spare; tenants delete spare`,
    `tenants remove-user ${TENANT} ann; users remove ann`,
  ].flatMap((line) => line.split('; '));

/** Those that no command calls. */
const ROUTES = [
  ...['/ready', '/metrics', '/status/history', '/openapi.json', '/', '/topics/wide/records'],
  ...['/topics/wide/records?time=0', '/topics/wide/record?offset=0', '/topics/wide/record/bytes?offset=0'],
];

async function get(url: string): Promise<void> {
  const reply = await fetch(url);
  await reply.arrayBuffer();
  expect(`The status of ${url}`, reply.status, 200);
}

async function varve(command: string, broker?: Varve): Promise<void> {
  const env = { PATH: process.env.PATH, VARVE_ADMIN: broker?.adminUrl, VARVE_BROKER: broker?.address };
  const script = 'exec "$@" >/dev/null';
  await promisify(execFile)('sh', ['-c', script, 'sh', process.execPath, VARVE_MAIN, ...command.split(' ')], { env });
}

async function fill({ address }: Varve, share: number): Promise<void> {
  await createTopics(address, 0, Math.ceil(LARGEST.topics * share));
  const partitions = Math.ceil(LARGEST.partitions * share);
  const shape = { topic: 'wide', partitions, connections: 1, batchesPerRequest: Math.min(partitions, 50) };
  const producer = await Producer.open(address, { ...shape, recordsPerBatch: 50, record: 100 });
  await producer.run({ seconds: Infinity, sizeBytes: LARGEST.sizeBytes * share }).finally(() => producer.close());

  const coordinator = await connectToCoordinator(address, KeyType.group, GROUP);
  const topics = [{ name: 'wide', partitions: [{ partitionIndex: 0, committedOffset: 0n }] }];
  for (let number = 0; number < LARGEST.groups * share; number++) {
    const reply = await coordinator.call(OffsetCommit, 8, { groupId: `group-${number}`, topics });
    checkCode(reply.topics[0]!.partitions[0]!.errorCode, 'OffsetCommit');
  }
  coordinator.close();
}

async function measure(
  folder: string,
  share: number,
  note: (command: string, seconds: number, stallMs?: number) => void,
) {
  const [dataDir, passwordFile] = [join(folder, 'data'), join(folder, 'password')];
  await writeFile(passwordFile, 'a password for the benchmark');
  const broker = await startVarve({ dataDir });
  try {
    await fill(broker, share);
    await withProbe(broker, async (watch) => {
      for (const command of onRunning(passwordFile)) {
        const { seconds, stallMs } = await watch(() => varve(command, broker));
        note(command.replace(/ --password-file.*/, ''), seconds, stallMs);
      }
      for (const route of ROUTES) {
        const { seconds, stallMs } = await watch(() => get(broker.adminUrl + route));
        note(`GET ${route}`, seconds, stallMs);
      }
    });
  } finally {
    note('stopping', (await timeMs(() => broker.stop())) / 1000);
  }
  const archive = pathToFileURL(join(dataDir, 'archive')).href;
  const offline = {
    'verify --archive': `verify --archive ${archive}`,
    doctor: `doctor --data-dir ${dataDir} --port 0 --admin-port 0`,
    'repair --dry-run': `repair --dry-run --data-dir ${dataDir}`,
    restore: `restore --archive ${archive} --data-dir ${join(folder, 'restored')}`,
  };
  for (const [name, command] of Object.entries(offline)) note(name, (await timeMs(() => varve(command))) / 1000);
}

export const commands: Part = {
  name: 'commands',
  title: 'Commands',
  async run({ scale }) {
    const rows = new Map<string, Row>();
    const stalls = new Map<string, number | undefined>();
    for (const [size, share] of Object.entries(SIZES)) {
      const folder = await mkdtemp(join(tmpdir(), 'commands-'));
      await measure(folder, share * scale, (Command, seconds, stallMs) => {
        rows.set(Command, { Command, ...rows.get(Command), [`${size}, s`]: seconds });
        stalls.set(Command, stallMs);
      }).finally(() => rm(folder, { recursive: true }));
    }
    const [topics, partitions, sizeBytes, groups] = Object.values(LARGEST).map((each) => each * scale);
    return {
      tables: [
        tableOf([...rows].map(([name, row]) => ({ ...row, 'Longest stall, ms': stalls.get(name) }))),
        tableOf(await timeStreams(varve, scale)),
      ],
      method: [
        `The largest broker has ${show(topics!)} empty topics, ${show(groups!)} groups, and ${show(sizeBytes! / MB)} MB of 100-byte records in ` +
          `the ${show(partitions!)} partitions of "wide". The tiny one has a thousandth of each.`,
        'Each command runs once, with its own start, and calls its route. The second replay reads the folder archive.',
        'A stall is the longest that another process waited for ApiVersions meanwhile, on the largest broker.',
        STREAMS_METHOD,
      ],
    };
  },
};
