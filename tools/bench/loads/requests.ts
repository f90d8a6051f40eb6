// Loads of small requests. Each connection waits for its reply, as clients do.
import type { Api } from '../../../src/protocol/codec.ts';
import { readResponse } from '../../../src/protocol/frames.ts';
import { CreateTopics, Metadata, OffsetCommit, OffsetFetch } from '../../../src/protocol/generated/messages.ts';
import { checkCode } from '../generator/checks.ts';
import { connectToCoordinator, KeyType } from '../generator/coordinator.ts';
import { createTopic, eventually, withConnection } from '../generator/topic.ts';
import { encodeFrame, Wire } from '../generator/wire.ts';
import type { Tally } from '../stats.ts';
import type { Load, Session } from './load.ts';

const CONNECTIONS = 32;
const PARTITIONS = 16;
const MANY_TOPICS = 1000;
/** Reading a large reply costs more than writing it, so the rest are checked by their size. */
const READ_EVERY = 64;

interface Asking<Input, Reply> {
  api: Api<unknown, Input, Reply>;
  version: number;
  request(connection: number): Input;
  check(reply: Reply): void;
}

async function openAskers<Input, Reply>(
  address: string,
  asking: Asking<Input, Reply>,
): Promise<Omit<Session, 'verify'>> {
  const { api, version, request, check } = asking;
  const askers = [];
  for (let index = 0; index < CONNECTIONS; index++) {
    await eventually(async () =>
      check(await withConnection(address, (each) => each.call(api, version, request(index)))),
    );
    const frame = encodeFrame(api, version, request(index));
    let replyBytes = 0;
    let onReply = () => {};
    const wire = new Wire(address, (reader, number, sizeBytes) => {
      if (number % READ_EVERY === 0 || sizeBytes !== replyBytes) check(readResponse(reader, api, version));
      replyBytes = sizeBytes;
      onReply();
    });
    const ask = (stopAtMs: number, tally: Tally) =>
      new Promise<void>((resolve) => {
        let sentAtMs = performance.now();
        onReply = () => {
          tally.time(performance.now() - sentAtMs);
          if ((sentAtMs = performance.now()) < stopAtMs) wire.send(frame);
          else resolve();
        };
        wire.send(frame);
      });
    askers.push({ wire, ask });
  }
  const all = askers;
  return {
    async run({ seconds }, tally) {
      const stopAtMs = performance.now() + seconds * 1000;
      await Promise.all(all.map(({ wire, ask }) => Promise.race([ask(stopAtMs, tally), wire.failed])));
    },
    close: () => all.forEach(({ wire }) => wire.close()),
  };
}

const COMMON = { kind: 'requests', family: 'requests', target: 2 } as const;

export const commitsLoad: Load = {
  ...{ ...COMMON, name: 'offset-commits' },
  description: `${CONNECTIONS} groups each commit the offsets of ${PARTITIONS} partitions, one request after another.`,
  async open({ address }) {
    const name = 'committed';
    await createTopic(address, PARTITIONS, name);
    const coordinator = await connectToCoordinator(address, KeyType.group, name);
    const partitions = Array.from({ length: PARTITIONS }, (_, partitionIndex) => ({
      partitionIndex,
      committedOffset: 7n,
    }));
    const askers = await openAskers(address, {
      ...{ api: OffsetCommit, version: 8 },
      request: (index) => ({ groupId: `group-${index}`, topics: [{ name, partitions }] }),
      check: ({ topics }) => topics[0]!.partitions.forEach(({ errorCode }) => checkCode(errorCode, 'OffsetCommit')),
    });
    return {
      ...askers,
      async verify() {
        const { topics } = await coordinator.call(OffsetFetch, 5, { groupId: 'group-0', topics: null });
        if (topics[0]?.partitions.length !== PARTITIONS) throw new Error('the committed offsets are not there');
      },
      close: () => [askers, coordinator].forEach((each) => each.close!()),
    };
  },
};

function metadataLoad(
  name: string,
  description: string,
  names: string[],
  partitions: number,
  asksForAll: boolean,
): Load {
  return {
    ...{
      ...COMMON,
      name,
      description: `${CONNECTIONS} connections each ask for ${description}, one request after another.`,
    },
    async open({ address }) {
      const topics = names.map((name) => ({ name, numPartitions: partitions, replicationFactor: 1 }));
      await withConnection(address, (connection) => connection.call(CreateTopics, 4, { topics, timeoutMs: 60_000 }));
      const request = { topics: asksForAll ? null : topics, allowAutoTopicCreation: false };
      const asking = {
        ...{ api: Metadata, version: 12, request: () => request },
        check(reply: { topics: { errorCode: number }[] }) {
          for (const { errorCode } of reply.topics) checkCode(errorCode, 'Metadata');
          if (reply.topics.length < names.length) throw new Error('Metadata leaves topics out');
        },
      };
      const verify = async () =>
        asking.check(await withConnection(address, (each) => each.call(Metadata, 12, request)));
      return { ...(await openAskers(address, asking)), verify };
    },
  };
}

export const METADATA_LOADS = [
  metadataLoad('metadata', `one topic of ${PARTITIONS} partitions`, ['described'], PARTITIONS, false),
  metadataLoad(
    'metadata-all',
    `all of ${MANY_TOPICS.toLocaleString('en')} topics`,
    Array.from({ length: MANY_TOPICS }, (_, index) => `topic-${index}`),
    1,
    true,
  ),
];
