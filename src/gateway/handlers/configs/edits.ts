// Turns the changes that a request asks for into the configs that a resource ends up with.
import { invalidConfig, type ConfigOverrides, type ConfigTable } from '../../../storage/config-edits.ts';
import { ConfigType, listItems } from '../../../storage/topic-config-types.ts';
import { excerpt } from '../../../system/format.ts';
import { invalidRequest } from './resources.ts';

export const Operation = { set: 0, delete: 1, append: 2, subtract: 3 } as const;

export interface ConfigChange {
  name: string;
  configOperation: number;
  value: string | null;
}

/** Refuses changes that make no sense for any resource. */
export function checkChanges(changes: readonly ConfigChange[]): void {
  if (new Set(changes.map(({ name }) => name)).size < changes.length) {
    throw invalidRequest('A request may change each config of a resource only once.');
  }
  for (const { name, configOperation, value } of changes) {
    if (configOperation < Operation.set || configOperation > Operation.subtract) {
      throw invalidRequest(`There is no config operation ${configOperation}.`);
    }
    if (value === null && configOperation !== Operation.delete) throw invalidRequest(`${excerpt(name)} needs a value.`);
  }
}

/** The values that result are not checked yet. */
export function applyChanges(
  table: ConfigTable,
  current: ConfigOverrides,
  changes: readonly ConfigChange[],
): { name: string; value: string }[] {
  const values = new Map(Object.entries(current));
  for (const change of changes) {
    const { name, configOperation, value } = change;
    if (configOperation === Operation.delete) values.delete(name);
    else values.set(name, configOperation === Operation.set ? value! : editList(table, values.get(name), change));
  }
  return Array.from(values, ([name, value]) => ({ name, value }));
}

/** As in Kafka, a list that is not set starts from the built-in default, whatever the brokers set. */
function editList(table: ConfigTable, current: string | undefined, change: ConfigChange): string {
  const config = table.get(change.name);
  if (config?.domain.type !== ConfigType.list) {
    throw invalidConfig(`${excerpt(change.name)} is not a list, so it takes no append or subtract.`);
  }
  const items = listItems(current ?? config.defaultValue ?? '');
  if (change.configOperation === Operation.append) return [...items, change.value].join(',');
  const unwanted = new Set(listItems(change.value!));
  return items.filter((item) => !unwanted.has(item)).join(',');
}
