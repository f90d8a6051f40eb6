// Tenants, and their namespaces' hold on storage. This comes before any record is taken in or dropped.
import type { Ports } from '../broker.ts';
import type { BrokerOptions } from '../options.ts';
import type { Security } from '../security/security.ts';
import { TenantManager } from '../security/tenants/manager.ts';
import { Meter } from '../security/tenants/meter.ts';
import { Namespaces } from '../security/tenants/namespaces.ts';
import { TenantReports } from '../security/tenants/reports.ts';
import { Tenants } from '../security/tenants/tenants.ts';
import type { Opened, Role } from './role.ts';

export async function openTenants(
  { readOnly }: BrokerOptions,
  { clock, logger }: Ports,
  { catalog, teardown }: Opened,
  { registry, storage }: Role,
): Promise<Pick<Security, 'tenants' | 'tenantManager' | 'tenantReports'>> {
  const entries = registry.of('namespace');
  const namespaces = new Namespaces(catalog, entries, storage.topics);
  const meter = new Meter({ catalog, namespaces, clock, logger });
  teardown.add(() => meter.stop());
  storage.log.appender.meter = meter;
  entries.afterRead = async () => void (await Promise.all([namespaces.readOutsiders(), meter.refresh()]));
  await entries.afterRead();
  return {
    tenants: new Tenants(registry.of('member'), namespaces),
    tenantManager: new TenantManager({ catalog, registry, topics: storage.topics, clock, isReadOnly: readOnly }),
    tenantReports: new TenantReports(registry, namespaces, meter),
  };
}
