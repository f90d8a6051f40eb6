import { ResourceType, type Tenancy } from '../access.ts';
import type { Entries } from '../registry.ts';
import type { Namespaces } from './namespaces.ts';

/** Who is in which tenant, and what that tenant owns. It answers from memory. */
export class Tenants implements Tenancy {
  readonly #members: Entries;
  readonly #namespaces: Namespaces;

  constructor(members: Entries, namespaces: Namespaces) {
    this.#members = members;
    this.#namespaces = namespaces;
  }

  get revision(): number {
    return this.#namespaces.revision;
  }

  tenantOf(principal: string): string | undefined {
    return this.#members.all.get(principal)?.tenant;
  }

  owns(principal: string, type: ResourceType, name: string): boolean | undefined {
    const tenant = this.tenantOf(principal);
    if (tenant === undefined) return undefined;
    if (type === ResourceType.cluster || name[tenant.length] !== '.' || !name.startsWith(tenant)) return false;
    return type !== ResourceType.topic || this.#namespaces.covers(name);
  }
}
