import type { ExecutionContext } from 'ava';
import type { Api } from '../../../src/protocol/codec.ts';
import {
  CreateTopics,
  Metadata,
  type CreateTopicsRequestTopicsInput,
} from '../../../src/protocol/generated/messages.ts';
import { startTestBroker } from '../../support/broker.ts';

export const UNKNOWN_ID = 'AQIDBAUGBwgJCgsMDQ4PEA';

export function everyVersion(api: Api): number[] {
  return Array.from({ length: api.request.maxVersion + 1 }, (_, version) => version);
}

export function codes(results: { errorCode: number }[]): number[] {
  return results.map(({ errorCode }) => errorCode);
}

/** A broker of the test's own, a connection to it, and the calls that most tests need. */
export async function open(t: ExecutionContext, options?: Parameters<typeof startTestBroker>[1]) {
  const broker = await startTestBroker(t, options);
  const connection = await broker.connect();
  const { brokers, clusterId } = await connection.call(Metadata, 12, { topics: [] });
  const createAll = async (topics: CreateTopicsRequestTopicsInput[], validateOnly = false) => {
    const filled = topics.map((topic) => ({ numPartitions: -1, replicationFactor: -1, ...topic }));
    return (await connection.call(CreateTopics, 7, { topics: filled, validateOnly })).topics;
  };
  return {
    broker,
    connection,
    nodeId: brokers[0]!.nodeId,
    clusterId,
    createAll,
    create: async (name: string, fields: CreateTopicsRequestTopicsInput = {}, validateOnly = false) =>
      (await createAll([{ name, ...fields }], validateOnly))[0]!,
    autoCreate: async (...names: string[]) =>
      (await connection.call(Metadata, 12, { topics: names.map((name) => ({ name })) })).topics,
    /** The partition count of every topic, by name. */
    async list(): Promise<Record<string, number>> {
      const { topics } = await connection.call(Metadata, 12, { topics: null });
      return Object.fromEntries(topics.map(({ name, partitions }) => [name, partitions.length]));
    },
  };
}
