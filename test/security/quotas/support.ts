import type { Connection } from '../../../src/client/connection.ts';
import { AlterClientQuotas, DescribeClientQuotas } from '../../../src/protocol/generated/messages.ts';

export type Names = Record<string, string | null>;

/** A null value removes its quota. */
export function change(names: Names, values: Record<string, number | null>) {
  return {
    entity: Object.entries(names).map(([entityType, entityName]) => ({ entityType, entityName })),
    ops: Object.entries(values).map(([key, value]) => ({ key, value: value ?? 0, remove: value === null })),
  };
}

/** Returns the error code. */
export async function setQuotas(wire: Connection, ...args: Parameters<typeof change>) {
  return (await wire.call(AlterClientQuotas, 1, { entries: [change(...args)] })).entries[0].errorCode;
}

/** Returns each entity's names with its quotas, or the error code. */
export async function describeQuotas(wire: Connection, filter: [string, number, string?][] = [], strict = false) {
  const components = filter.map(([entityType, matchType, match = null]) => ({ entityType, matchType, match }));
  const { errorCode, entries } = await wire.call(DescribeClientQuotas, 1, { components, strict });
  if (errorCode) return errorCode;
  return entries.map(({ entity, values }) =>
    Object.fromEntries([...entity, ...values].map((pair) => Object.values(pair))),
  );
}
