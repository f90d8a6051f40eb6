// The topics of the benchmark, by number.
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { CreateTopics, Produce } from '../../../src/protocol/generated/messages.ts';
import { checkCode, PRODUCE_VERSION } from '../generator/checks.ts';
import { withConnection } from '../generator/topic.ts';
import { expect } from '../rounds.ts';

export const TENANT = 'acme';
/** Neighbours in time are far apart by name. */
export const NAMESPACE_COUNT = 100;
export const PER_REQUEST = 1000;
export const CREATORS = 2;
export const timeoutMs = 60_000;

export const namespaceOf = (number: number) => `${TENANT}.app${number % NAMESPACE_COUNT}`;
export const nameOf = (number: number) => `${namespaceOf(number)}.events-${number}`;

export function numbers(first: number, end: number): number[] {
  return Array.from({ length: end - first }, (_, index) => first + index);
}

export async function createTopics(address: string, first: number, end: number): Promise<void> {
  let next = first;
  const creator = () =>
    withConnection(address, async (connection) => {
      while (next < end) {
        const names = numbers(next, (next = Math.min(next + PER_REQUEST, end))).map(nameOf);
        const topics = names.map((name) => ({ name, numPartitions: 1, replicationFactor: 1 }));
        const reply = await connection.call(CreateTopics, 4, { topics, timeoutMs });
        expect('Topics created', reply.topics.length, topics.length);
        for (const { errorCode } of reply.topics) checkCode(errorCode, 'CreateTopics');
      }
    });
  await Promise.all(Array.from({ length: CREATORS }, creator));
}

/** Writes a record to each, which must get this offset. */
export function writeToEach(address: string, names: string[], offset: number): Promise<void> {
  const partitionData = [{ index: 0, records: buildBatch([{ timestamp: Date.now(), value: Buffer.alloc(100) }]) }];
  return withConnection(address, async (connection) => {
    for (let at = 0; at < names.length; at += PER_REQUEST) {
      const topicData = names.slice(at, at + PER_REQUEST).map((name) => ({ name, partitionData }));
      const { responses } = await connection.call(Produce, PRODUCE_VERSION, { acks: -1, timeoutMs, topicData });
      expect('Topics written', responses.length, topicData.length);
      for (const { errorCode, baseOffset } of responses.flatMap((each) => each.partitionResponses)) {
        checkCode(errorCode, 'Produce');
        expect('The offset of a record', baseOffset, offset);
      }
    }
  });
}
