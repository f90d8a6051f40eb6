// Adds and removes tenants, their members and their namespaces, so that none is ever left without what it belongs to.
import { isDeepStrictEqual } from 'node:util';
import { configsOf, replaceConfigs } from './config.ts';
import { namespaceUsage } from './namespace.ts';
import { rangeUnder } from '../namespace-rules.ts';
import type { ConfigOwner } from '../rows.ts';
import type { Database } from '../schema.ts';

export interface TenancyKey extends ConfigOwner {
  kind: 'tenant' | 'member' | 'namespace';
}

/** `tenant` must exist, if it is given. An entry that is there already as it would be written counts as done. */
export async function addTenancyEntry(
  db: Database,
  key: TenancyKey,
  entry: Record<string, string>,
  { tenant, maxCount }: { tenant?: string; maxCount: number },
): Promise<'done' | 'taken' | 'no tenant' | 'too many'> {
  if (tenant !== undefined && !(await configsOf(db, { kind: 'tenant', name: tenant })).id) return 'no tenant';
  const present = await configsOf(db, key);
  if (Object.keys(present).length > 0) return isDeepStrictEqual(present, entry) ? 'done' : 'taken';
  const others = db.selectFrom('configs').where('kind', '=', key.kind);
  const { count } = await others.select(({ fn }) => fn.countAll<number>().as('count')).executeTakeFirstOrThrow();
  if (count >= maxCount) return 'too many';
  await replaceConfigs(db, key, entry);
  return 'done';
}

async function isOccupied(db: Database, { kind, name }: TenancyKey): Promise<boolean> {
  if (kind === 'namespace') return (await namespaceUsage(db, [name]))[0]!.topicCount > 0;
  const [from, before] = rangeUnder(name);
  const entries = db.selectFrom('configs').select('name').limit(1);
  const namespaces = entries.where('kind', '=', 'namespace').where('name', '>=', from).where('name', '<', before);
  const members = entries.where('kind', '=', 'member').where('body', '=', JSON.stringify({ tenant: name }));
  return (await namespaces.execute()).length + (await members.execute()).length > 0;
}

/** A tenant must be without namespaces and members, and a namespace without topics. */
export async function removeIfEmpty(
  db: Database,
  key: TenancyKey & { kind: 'tenant' | 'namespace' },
): Promise<'done' | 'missing' | 'occupied'> {
  if (!(await configsOf(db, key)).id) return 'missing';
  if (await isOccupied(db, key)) return 'occupied';
  await replaceConfigs(db, key, {});
  return 'done';
}
