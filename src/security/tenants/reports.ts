import { addUsage, noUsage } from '../../catalog/namespace-rules.ts';
import type { Usage } from '../../catalog/rows.ts';
import type { Registry } from '../registry.ts';
import type { Meter } from './meter.ts';
import { noSuchNamespace, noSuchTenant } from './names.ts';
import type { Namespaces } from './namespaces.ts';
import type { Settings } from './settings.ts';

const MAX_LISTED = 100;

export interface NamespaceReport {
  name: string;
  settings: Settings;
  usage: Usage;
  /** The topics under its name that it has not adopted, with the first hundred names. Only administrators see this. */
  unadopted?: { count: number; names: string[] };
}

export interface TenantReport {
  name: string;
  /** Principals. */
  users: string[];
  namespaces: NamespaceReport[];
  usage: Usage;
}

/** Tenants and namespaces with their usage, in the order of their names. */
export class TenantReports {
  readonly #registry: Registry;
  readonly #namespaces: Namespaces;
  readonly #meter: Meter;

  constructor(registry: Registry, namespaces: Namespaces, meter: Meter) {
    this.#registry = registry;
    this.#namespaces = namespaces;
    this.#meter = meter;
  }

  /** Those of one tenant, or all. */
  namespaces(tenant?: string): Promise<NamespaceReport[]> {
    if (tenant !== undefined && !this.#registry.of('tenant').all.has(tenant)) throw noSuchTenant(tenant);
    const names = [...this.#namespaces.all.keys()];
    return this.#describe(names.filter((name) => tenant === undefined || name.startsWith(`${tenant}.`)).sort());
  }

  async namespace(name: string, withUnadopted: boolean): Promise<NamespaceReport> {
    const namespace = this.#namespaces.all.get(name);
    if (!namespace) throw noSuchNamespace(name);
    const [report] = await this.#describe([name]);
    if (!withUnadopted) return report!;
    const names = [...(namespace.outsiders?.keys() ?? [])];
    return { ...report!, unadopted: { count: names.length, names: names.slice(0, MAX_LISTED) } };
  }

  /** One tenant, or all. */
  async tenants(only?: string): Promise<TenantReport[]> {
    const names = only === undefined ? [...this.#registry.of('tenant').all.keys()].sort() : [only];
    const reports = new Map<string, TenantReport>();
    for (const name of names) {
      reports.set(name, { name, users: [], namespaces: [], usage: noUsage() });
    }
    for (const [principal, { tenant }] of this.#registry.of('member').all) reports.get(tenant!)?.users.push(principal);
    for (const namespace of await this.namespaces(only)) {
      const report = reports.get(namespace.name.split('.')[0]!);
      if (!report) continue;
      report.namespaces.push(namespace);
      addUsage(report.usage, namespace.usage);
    }
    for (const { users } of reports.values()) users.sort();
    return [...reports.values()];
  }

  async #describe(names: string[]): Promise<NamespaceReport[]> {
    const settings = names.map((name) => this.#namespaces.all.get(name)!.settings);
    const usages = await this.#meter.read(names);
    return names.map((name, index) => ({ name, settings: settings[index]!, usage: usages[index]! }));
  }
}
