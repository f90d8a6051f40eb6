import type { Connection } from '../../../src/client/connection.ts';
import { DescribeConfigs, IncrementalAlterConfigs } from '../../../src/protocol/generated/messages.ts';

export const [TOPIC, BROKER, BROKER_LOGGER, CLIENT_METRICS, GROUP] = [2, 4, 8, 16, 32];
export const [SET, DELETE, APPEND, SUBTRACT] = [0, 1, 2, 3];

export type Change = [name: string, value: string | null, operation?: number];

export function changing(resourceType: number, resourceName: string, ...changes: Change[]) {
  const configs = changes.map(([name, value, configOperation = SET]) => ({ name, value, configOperation }));
  return { resourceType, resourceName, configs };
}

/** Returns the error code. */
export async function alter(wire: Connection, ...args: Parameters<typeof changing>) {
  return (await wire.call(IncrementalAlterConfigs, 1, { resources: [changing(...args)] })).responses[0]!.errorCode;
}

export async function describe(wire: Connection, resourceType: number, resourceName: string) {
  const resources = [{ resourceType, resourceName, configurationKeys: null }];
  const { results } = await wire.call(DescribeConfigs, 4, { resources, includeSynonyms: true });
  return Object.fromEntries(results[0]!.configs.map((config) => [config.name, config]));
}

/** The values that are not built-in defaults. */
export async function overrides(...args: Parameters<typeof describe>) {
  const configs = Object.values(await describe(...args)).filter(({ configSource }) => configSource !== 5);
  return Object.fromEntries(configs.map(({ name, value }) => [name, value]));
}
