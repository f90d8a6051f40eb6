import type { Quotas } from './quotas/quotas.ts';
import type { Registry } from './registry.ts';
import type { Certificates } from './tls/certificates.ts';
import type { SignIn } from './sign-in.ts';
import type { Tenants } from './tenants/tenants.ts';
import type { Users } from './users.ts';

/** What the Kafka ports and the admin port share. */
export interface Security {
  registry: Registry;
  tenants: Tenants;
  /** Only with --tls-cert. */
  certificates: Certificates | undefined;
  quotas: Quotas;
  users: Users;
  signIn: SignIn;
}
