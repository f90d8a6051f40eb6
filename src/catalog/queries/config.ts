// The configs of groups and brokers, and the registry's entries. A topic's configs are in its own row.
import { isDeepStrictEqual } from 'node:util';
import { recordChange } from '../apply.ts';
import type { ConfigOwner } from '../rows.ts';
import type { Database } from '../schema.ts';

export async function configsOf(db: Database, { kind, name }: ConfigOwner): Promise<Record<string, string>> {
  const owned = db.selectFrom('configs').select('body').where('kind', '=', kind).where('name', '=', name);
  return JSON.parse((await owned.executeTakeFirst())?.body ?? '{}') as Record<string, string>;
}

/** The names of those that have any. */
export async function configuredNames(db: Database, kind: ConfigOwner['kind']): Promise<string[]> {
  const rows = await db.selectFrom('configs').select('name').where('kind', '=', kind).orderBy('name').execute();
  return rows.map(({ name }) => name);
}

export async function configsOfKind(
  db: Database,
  kind: ConfigOwner['kind'],
): Promise<[name: string, configs: Record<string, string>][]> {
  const rows = await db
    .selectFrom('configs')
    .select(['name', 'body'])
    .where('kind', '=', kind)
    .orderBy('name')
    .execute();
  return rows.map(({ name, body }) => [name, JSON.parse(body) as Record<string, string>]);
}

/** With `expected`, it changes nothing and returns false unless those are the present configs. */
export async function replaceConfigs(
  db: Database,
  owner: ConfigOwner,
  configs: Record<string, string>,
  expected?: Record<string, string>,
): Promise<boolean> {
  if (expected && !isDeepStrictEqual(await configsOf(db, owner), expected)) return false;
  await recordChange(db, { type: 'configs', kind: owner.kind, name: owner.name, configs });
  return true;
}
