import { REGISTRY_KINDS } from '../../catalog/rows.ts';
import { bits, CLUSTER, Operation, ResourceType } from '../access.ts';
import type { Access, Asker, Tenancy } from '../access.ts';
import type { Registry } from '../registry.ts';
import { GATEWAY } from '../session.ts';
import { EVERYONE, rulesOf, subjectOf, WILDCARD } from './acl.ts';
import type { DenialLog } from './denial-log.ts';
import { ALLOW_ALL, allowedBy, Grants } from './grants.ts';
import { plainHost } from './hosts.ts';

/**
 * What one gateway may ask of another, for a caller of its admin port who has that right: where partitions end, their
 * records, and to rewind or delete a group.
 */
const GATEWAY_RIGHTS: Readonly<Record<ResourceType, number>> = {
  [ResourceType.topic]: bits('describe', 'read'),
  [ResourceType.group]: bits('describe', 'read', 'delete'),
  [ResourceType.cluster]: bits('describe'),
  [ResourceType.transactionalId]: bits('describe'),
};

export interface AuthorizerParts {
  registry: Registry;
  users: { isAdministrator(principal: string): boolean };
  tenants: Tenancy;
  denials: Pick<DenialLog, 'add'>;
}

/** Decides as Kafka's StandardAuthorizer does when it allows nothing by default, and keeps tenants apart. */
export class Authorizer implements Access {
  readonly isEnforced = true;
  readonly #parts: AuthorizerParts;
  /** By resource type, then by principal. */
  readonly #grants = new Map<number, Map<string, Grants>>();
  #revision = 0;
  /** Whether an ACL has ever named a host. */
  #tellsHostsApart = false;

  constructor(parts: AuthorizerParts) {
    this.#parts = parts;
    for (const kind of REGISTRY_KINDS) parts.registry.of(kind).watch(() => this.#revision++);
    parts.registry.of('acl').watch((name, entry = {}) => {
      const subject = subjectOf(name);
      const rules = rulesOf(entry);
      this.#tellsHostsApart ||= rules.some(({ host }) => host !== WILDCARD);
      const ofType = this.#grants.get(subject.resourceType) ?? new Map<string, Grants>();
      this.#grants.set(subject.resourceType, ofType);
      const grants = ofType.get(subject.principal) ?? new Grants();
      grants.set(subject, rules);
      if (grants.isEmpty) ofType.delete(subject.principal);
      else ofType.set(subject.principal, grants);
    });
  }

  allows(asker: Asker, operation: Operation, type: ResourceType, name: string): boolean {
    if (this.operations(asker, type, name) & (1 << operation)) return true;
    this.#parts.denials.add(asker, operation, type, name);
    return false;
  }

  allowsSomeTopic({ principal, host }: Asker, operation: Operation): boolean {
    if (principal === undefined) return false;
    if (this.#parts.users.isAdministrator(principal)) return true;
    const ofTopics = this.#grants.get(ResourceType.topic);
    const sources = [principal, EVERYONE].flatMap((each) => ofTopics?.get(each) ?? []);
    const address = plainHost(host);
    const holds = (name: string, isPrefix: boolean, verdict = 0): boolean => {
      for (const each of sources) verdict |= isPrefix ? each.onAllThatStartWith(name, address) : each.on(name, address);
      return (allowedBy(verdict) & (1 << operation)) !== 0;
    };
    const isInTenant = this.#parts.tenants.owns(principal, ResourceType.cluster, CLUSTER) !== undefined;
    return isInTenant ? holds('', true, ALLOW_ALL) : sources.some((each) => each.somePattern(holds));
  }

  standing({ principal, host }: Asker): string {
    return `${this.#revision + this.#parts.tenants.revision} ${this.#tellsHostsApart ? host : ''} ${principal}`;
  }

  operations({ principal, host }: Asker, type: ResourceType, name: string): number {
    if (principal === undefined) return 0;
    if (principal === GATEWAY) return GATEWAY_RIGHTS[type];
    if (this.#parts.users.isAdministrator(principal)) return ALLOW_ALL;
    const owns = this.#parts.tenants.owns(principal, type, name);
    if (owns === false) return 0;
    const ofType = this.#grants.get(type);
    const address = plainHost(host);
    const own = ofType?.get(principal)?.on(name, address) ?? 0;
    const shared = ofType?.get(EVERYONE)?.on(name, address) ?? 0;
    return allowedBy(own | shared | (owns ? ALLOW_ALL : 0));
  }
}
