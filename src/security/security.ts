import type { Access } from './access.ts';
import type { Acls } from './acls/acls.ts';
import type { Quotas } from './quotas/quotas.ts';
import type { Registry } from './registry.ts';
import type { Certificates } from './tls/certificates.ts';
import type { SignIn } from './sign-in.ts';
import type { TenantManager } from './tenants/manager.ts';
import type { TenantReports } from './tenants/reports.ts';
import type { Tenants } from './tenants/tenants.ts';
import type { Users } from './users.ts';

/** What the Kafka ports and the admin port share. */
export interface Security {
  registry: Registry;
  access: Access;
  acls: Acls;
  tenants: Tenants;
  tenantManager: TenantManager;
  tenantReports: TenantReports;
  /** Only with --tls-cert. */
  certificates: Certificates | undefined;
  quotas: Quotas;
  users: Users;
  signIn: SignIn;
}
