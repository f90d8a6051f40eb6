import type { Catalog } from '../../catalog/catalog.ts';
import type { TenancyKey } from '../../catalog/queries/tenant.ts';
import { randomUuid } from '../../protocol/uuid.ts';
import { VarveError } from '../../system/errors.ts';
import { excerpt, formatCount } from '../../system/format.ts';
import type { Entry, Registry } from '../registry.ts';
import { adopt, type Adoption, type AdoptionParts, type AdoptionRequest } from './adoption.ts';
import { checkTenantName, memberPrincipal, noSuchNamespace, noSuchTenant, tenantOfNamespace } from './names.ts';
import { withChanges, type SettingChanges } from './settings.ts';

const MAX_COUNTS = { tenant: 10_000, namespace: 10_000, member: 100_000 } as const;

interface Parts extends AdoptionParts {
  registry: Registry;
  isReadOnly: boolean;
}

/** Changes tenants and namespaces. Each change is durable and in force here when it resolves. */
export class TenantManager {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async createTenant(name: string): Promise<void> {
    checkTenantName(name);
    if (await this.#add({ kind: 'tenant', name }, { id: randomUuid() })) return;
    throw new VarveError('usage', `The tenant ${name} exists already. See "varve tenants show ${name}".`);
  }

  async deleteTenant(name: string): Promise<void> {
    const outcome = await this.#remove('tenant', name);
    if (outcome === 'missing') throw noSuchTenant(name);
    if (outcome === 'done') return;
    const cure = `"varve tenants show ${name}" lists them. Use "varve namespaces delete" and "varve tenants remove-user" first.`;
    throw new VarveError('usage', `The tenant ${name} still has namespaces or users. ${cure}`);
  }

  async addMember(tenant: string, user: string): Promise<void> {
    const name = memberPrincipal(user);
    if (await this.#add({ kind: 'member', name }, { tenant }, tenant)) return;
    const other = this.#parts.registry.of('member').all.get(name)?.tenant ?? 'TENANT';
    const cure = `A user is in one at most: run "varve tenants remove-user ${other} USER" first.`;
    throw new VarveError('usage', `${excerpt(name)} is in another tenant. ${cure}`);
  }

  async removeMember(tenant: string, user: string): Promise<void> {
    const name = memberPrincipal(user);
    await this.#writable.registry.of('member').alter(name, (entry) => {
      if (entry.tenant === tenant) return {};
      const cure = '"varve tenants show" lists the users of a tenant.';
      throw new VarveError('missing', `${excerpt(name)} is not in the tenant ${excerpt(tenant)}. ${cure}`);
    });
  }

  async createNamespace(name: string, settings: SettingChanges): Promise<void> {
    const tenant = tenantOfNamespace(name);
    if (await this.#add({ kind: 'namespace', name }, withChanges({ id: randomUuid() }, settings), tenant)) return;
    throw new VarveError('usage', `The namespace ${name} exists already. Change it with "varve namespaces set".`);
  }

  async changeNamespace(name: string, changes: SettingChanges): Promise<void> {
    const { registry, topics } = this.#writable;
    // A retention can drop records, and a threshold should not leave out what waits already.
    if (Object.keys(changes).some((setting) => /^(retention|offload)/.test(setting))) await topics.beforeDrop();
    await registry.of('namespace').alter(name, (entry) => {
      if (!entry.id) throw noSuchNamespace(name);
      return withChanges(entry, changes);
    });
  }

  async deleteNamespace(name: string): Promise<void> {
    const outcome = await this.#remove('namespace', name);
    if (outcome === 'missing') throw noSuchNamespace(name);
    if (outcome === 'done') return;
    const cure = `Delete them first, with any Kafka admin client: their names start with "${name}.".`;
    throw new VarveError('usage', `The namespace ${name} still has topics, which would lose its retention. ${cure}`);
  }

  async adopt(name: string, request: AdoptionRequest): Promise<Adoption> {
    const { registry } = this.#writable;
    const entry = await registry.of('namespace').reload(name);
    if (!entry.id) throw noSuchNamespace(name);
    return adopt(this.#parts, name, entry, request).finally(() => registry.spread());
  }

  get #writable(): Parts {
    if (!this.#parts.isReadOnly) return this.#parts;
    throw new VarveError('usage', 'This broker is read-only. Give --admin the address of the broker that writes.');
  }

  /** Returns false if the name is taken. */
  async #add(key: TenancyKey, entry: Entry, tenant?: string): Promise<boolean> {
    const maxCount = MAX_COUNTS[key.kind];
    const outcome = await this.#write(key, this.#writable.catalog.addTenancyEntry(key, entry, { tenant, maxCount }));
    if (outcome === 'no tenant') throw noSuchTenant(tenant!);
    if (outcome !== 'too many') return outcome === 'done';
    throw new VarveError('usage', `Varve holds at most ${formatCount(maxCount, key.kind)}. Remove one first.`);
  }

  #remove(kind: 'tenant' | 'namespace', name: string): ReturnType<Catalog['removeIfEmpty']> {
    return this.#write({ kind, name }, this.#writable.catalog.removeIfEmpty({ kind, name }));
  }

  async #write<Outcome>(key: TenancyKey, writing: Promise<Outcome>): Promise<Outcome> {
    const { registry } = this.#parts;
    // A write that fails may have been committed all the same.
    const outcome = await writing.finally(() => registry.reload(key));
    await registry.spread();
    return outcome;
  }
}
