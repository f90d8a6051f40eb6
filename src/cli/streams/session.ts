// What `produce` and `replay` share: their common flags, and the clients that those describe.
import { TopicClient } from '../../client/topic-client.ts';
import { parseValue } from '../../options.ts';
import { duration, integer, oneOf } from '../../options/values.ts';
import { Compression } from '../../protocol/batch.ts';
import type { ClientFlags } from '../flags.ts';
import { brokerOf, connectionSettings, explainFailure } from '../sign-in/kafka-client.ts';

export interface StreamFlags extends ClientFlags {
  timeout: string;
  partition?: string;
  compression?: string;
  json?: boolean;
}

export function partitionOf({ partition }: StreamFlags): number | undefined {
  return partition === undefined ? undefined : parseValue(integer(0), partition, '--partition');
}

export function compressionOf({ compression = 'none' }: StreamFlags): Compression {
  const names = Object.keys(Compression) as (keyof typeof Compression)[];
  return Compression[parseValue(oneOf(names), compression, '--compression')];
}

export function secondsSince(startMs: number): string {
  return `${((performance.now() - startMs) / 1000).toFixed(2)} s`;
}

/** Closes the clients that `work` opened, and turns a hang-up into the flag that is missing. */
export async function withClients(
  flags: StreamFlags,
  work: (open: (topic: string) => TopicClient) => Promise<void>,
): Promise<void> {
  const timeoutMs = parseValue(duration('1s', '24d'), flags.timeout, '--timeout');
  const [broker, settings] = [brokerOf(flags), await connectionSettings(flags)];
  const clients: TopicClient[] = [];
  try {
    await work((topic) => clients[clients.push(new TopicClient(broker, topic, timeoutMs, settings)) - 1]!);
  } catch (error) {
    throw await explainFailure(error, broker, settings);
  } finally {
    for (const client of clients) client.close();
  }
}
