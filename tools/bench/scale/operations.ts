// Whatever touches all topics, or very many. Each checks that it was done.
import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Api } from '../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { readResponse } from '../../../src/protocol/frames.ts';
import * as api from '../../../src/protocol/generated/messages.ts';
import { Reader } from '../../../src/protocol/reader.ts';
import type { Varve } from '../../services/varve.ts';
import { checkCode } from '../generator/checks.ts';
import { connectToCoordinator, KeyType } from '../generator/coordinator.ts';
import { withConnection } from '../generator/topic.ts';
import { encodeFrame } from '../generator/wire.ts';
import type { Row } from '../part.ts';
import { show } from '../tables.ts';
import { costRow, type Watch } from './probe.ts';
import { expect, inRounds } from '../rounds.ts';
import { NAMESPACE_COUNT, nameOf, namespaceOf, numbers, TENANT, timeoutMs } from './topics.ts';

const Resource = { topic: 2, broker: 4 };
const HEADER_BYTES = 8;
const PAGE_PARTITIONS = 2000;
/** Retention and compaction have a round in this time. */
const ROUND_MS = 15_000;

/** Reading a reply this large takes longer than sending it, so that is left for afterwards. */
async function download(address: string, frame: Buffer): Promise<Buffer[]> {
  const { hostname, port } = new URL(`tcp://${address}`);
  const socket = connect(Number(port), hostname);
  const chunks: Buffer[] = [];
  let receivedBytes = 0;
  socket.on('data', (chunk: Buffer) => {
    chunks.push(chunk);
    if ((receivedBytes += chunk.length) === 4 + chunks[0]!.readInt32BE()) socket.destroy();
  });
  socket.write(frame);
  await once(socket, 'close');
  if (chunks.length === 0) throw new Error('the broker closed a connection');
  return chunks;
}

export async function measureListings({ address }: Varve, watch: Watch, topicCount: number): Promise<Row[]> {
  async function list<Input, Reply>(
    [what, version]: [Api<unknown, Input, Reply>, number],
    request: Input,
    namesOf: (reply: Reply) => (string | null)[],
  ): Promise<Row> {
    let chunks: Buffer[] = [];
    const frame = encodeFrame(what, version, request);
    const costs = await inRounds(() => watch(async () => (chunks = await download(address, frame))));
    const bytes = Buffer.concat(chunks);
    const names = namesOf(readResponse(new Reader(bytes, HEADER_BYTES), what, version));
    expect(`Topics in ${what.name}`, names.filter((name) => name?.startsWith(TENANT)).length, topicCount);
    return costRow(`${what.name} of all topics, ${show(bytes.length / 1e6)} MB`, costs);
  }
  const describePage = (round: number) =>
    withConnection(address, async (connection) => {
      const cursor = { topicName: namespaceOf(round), partitionIndex: 0 };
      const { topics } = await connection.call(api.DescribeTopicPartitions, 0, { cursor });
      if (topicCount > 2 * PAGE_PARTITIONS) expect('Topics in a page', topics.length, PAGE_PARTITIONS);
    });
  return [
    await list([api.Metadata, 12], { topics: null }, ({ topics }) => topics.map(({ name }) => name)),
    await list([api.DescribeLogDirs, 4], { topics: null }, ({ results }) => results[0]!.topics.map(({ name }) => name)),
    await list([api.ListConfigResources, 1], { resourceTypes: [Resource.topic] }, ({ configResources }) =>
      configResources.map(({ resourceName }) => resourceName),
    ),
    costRow('DescribeTopicPartitions, one page', await inRounds((round) => watch(() => describePage(round)))),
  ];
}

/** The pattern matches one topic. The first group also makes the broker read all names. */
async function joinByPattern(address: string, round: number): Promise<void> {
  const groupId = `by-pattern-${round}`;
  const connection = await connectToCoordinator(address, KeyType.group, groupId);
  const member = { groupId, memberId: 'member', rebalanceTimeoutMs: timeoutMs, topicPartitions: [] };
  const request = { ...member, memberEpoch: 0, subscribedTopicRegex: `.*\\.events-${round}` };
  try {
    for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(20)) {
      const { errorCode, memberEpoch, assignment } = await connection.call(api.ConsumerGroupHeartbeat, 1, request);
      if (errorCode === ErrorCode.COORDINATOR_LOAD_IN_PROGRESS) continue;
      checkCode(errorCode, 'ConsumerGroupHeartbeat');
      if (assignment?.topicPartitions.length === 1) return;
      request.memberEpoch = memberEpoch;
    }
    throw new Error('a group was not assigned the topic that its pattern matches');
  } finally {
    connection.close();
  }
}

async function setRetention(address: string, days: number): Promise<void> {
  const configs = [{ name: 'log.retention.ms', value: `${days * 86_400_000}` }];
  const resources = [{ resourceType: Resource.broker, resourceName: '', configs }];
  const { responses } = await withConnection(address, (each) =>
    each.call(api.IncrementalAlterConfigs, 1, { resources }),
  );
  checkCode(responses[0]!.errorCode, 'IncrementalAlterConfigs');
}

export async function post(url: string, body: object): Promise<string> {
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(url, { method: 'POST', headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${url}: ${await response.text()}`);
  return response.text();
}

/** Deletes the newest topics last, so that the others stay as they are. */
export async function measureChanges({ address, adminUrl }: Varve, watch: Watch, topicCount: number): Promise<Row[]> {
  const share = topicCount / NAMESPACE_COUNT;
  await post(`${adminUrl}/tenants`, { name: TENANT });
  async function adopt(round: number): Promise<void> {
    await post(`${adminUrl}/namespaces`, { name: namespaceOf(round) });
    const adoption = await post(`${adminUrl}/namespaces/${namespaceOf(round)}/adopt`, { all: true });
    expect('Topics adopted', (JSON.parse(adoption) as { topicCount: number }).topicCount, share);
  }
  async function remove(round: number): Promise<void> {
    const topicNames = numbers(topicCount - (round + 1) * share, topicCount - round * share).map(nameOf);
    const { responses } = await withConnection(address, (each) =>
      each.call(api.DeleteTopics, 4, { topicNames, timeoutMs }),
    );
    expect('Topics deleted', responses.filter(({ errorCode }) => errorCode === 0).length, share);
  }
  const each = (work: (round: number) => Promise<void>) => inRounds((round) => watch(() => work(round)));
  return [
    costRow("Changing the broker's default retention", await each((round) => setRetention(address, round + 1))),
    costRow('Idle through a round of retention and compaction', [await watch(() => sleep(ROUND_MS))]),
    costRow('The first KIP-848 group, by pattern', [await watch(() => joinByPattern(address, 0))]),
    costRow('A group with another pattern', await each((round) => joinByPattern(address, round + 1))),
    costRow(`Adopting ${show(share)} topics into a new namespace`, await each(adopt)),
    costRow(`Deleting ${show(share)} topics in one request`, await each(remove)),
  ];
}
