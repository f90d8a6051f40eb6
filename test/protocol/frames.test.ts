import test, { type ExecutionContext } from 'ava';
import type { Api } from '../../src/protocol/codec.ts';
import {
  readRequest,
  readRequestHeader,
  readResponse,
  writeRequest,
  writeResponse,
} from '../../src/protocol/frames.ts';
import {
  ApiVersions,
  Fetch,
  JoinGroup,
  Metadata,
  OffsetCommit,
  Produce,
} from '../../src/protocol/generated/messages.ts';
import { Reader } from '../../src/protocol/reader.ts';
import { RecordCursor } from '../../src/protocol/record-cursor.ts';
import { Writer } from '../../src/protocol/writer.ts';
import { captured } from './support.ts';

/** Reads a captured reply, and checks that writing it again gives the same bytes. */
function reply<Response>(t: ExecutionContext, api: Api<unknown, unknown, Response>, version: number): Response {
  const frame = captured('replies', `${api.name} v${version}`);
  const response = readResponse(new Reader(frame, 8), api, version);
  const writer = new Writer();
  writeResponse(writer, api, { version, correlationId: 7 }, response);
  t.deepEqual(writer.toBuffer(), frame);
  return response;
}

function request<Request>(t: ExecutionContext, api: Api<Request>, version: number): Request {
  const frame = captured('requests', `${api.name} v${version}`);
  const reader = new Reader(frame, 4);
  const header = readRequestHeader(reader);
  t.deepEqual(header, { apiKey: api.key, version, correlationId: 7, clientId: 'kafkajs' });
  const body = readRequest(reader, api, version);
  const writer = new Writer();
  writeRequest(writer, api, header, body);
  t.deepEqual(writer.toBuffer(), frame);
  return body;
}

function firstValue(batch: Buffer | null): string | undefined {
  const cursor = new RecordCursor(batch!);
  return cursor.next() ? cursor.value?.toString() : undefined;
}

test("Kafka's replies are read, and written back byte for byte", (t) => {
  const topic = { name: 'lake-fixture', partitions: [{ leaderId: 1, replicaNodes: [1] }] };
  t.like(reply(t, Metadata, 1), { brokers: [{ host: '127.0.0.1', rack: null }], topics: [topic] });
  const [{ topicId }] = reply(t, Metadata, 13).topics;
  t.like(reply(t, Produce, 13), {
    responses: [{ topicId, partitionResponses: [{ baseOffset: 0, logAppendTimeMs: -1 }] }],
  });
  const [fetched] = reply(t, Fetch, 17).responses[0].partitions;
  t.like(fetched, { highWatermark: 1, abortedTransactions: null });
  t.is(firstValue(fetched.records), 'silt');
});

test('an ApiVersions reply has the old header and tagged fields', (t) => {
  const { apiKeys, finalizedFeatures } = reply(t, ApiVersions, 4);
  t.deepEqual(apiKeys[1], { apiKey: Fetch.key, minVersion: 4, maxVersion: 18 });
  t.true(finalizedFeatures.some(({ name }) => name === 'metadata.version'));
});

test("kafkajs's requests are read, and written back byte for byte", (t) => {
  const produce = request(t, Produce, 7);
  t.like(produce, { acks: -1, topicData: [{ name: 'lake', partitionData: [{ index: 2 }] }] });
  t.is(firstValue(produce.topicData[0].partitionData[0].records), 'silt');
  t.like(request(t, JoinGroup, 5), {
    groupInstanceId: null,
    protocols: [{ name: 'range', metadata: Buffer.of(1, 2) }],
  });
  t.is(request(t, OffsetCommit, 5).topics[0].partitions[0].committedOffset, 9_007_199_254_740_993n);
});
