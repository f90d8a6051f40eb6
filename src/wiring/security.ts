// Who may come in, and what each may do and take.
import type { Ports } from '../broker.ts';
import type { BrokerOptions } from '../options.ts';
import { Quotas } from '../security/quotas/quotas.ts';
import type { Security } from '../security/security.ts';
import { Users } from '../security/users.ts';
import type { Opened, Role } from './role.ts';
import { openSignIn } from './sign-in.ts';
import { openTenants } from './tenants.ts';

export async function openSecurity(
  options: BrokerOptions,
  ports: Ports,
  opened: Opened,
  role: Role,
): Promise<Security> {
  const { registry } = role;
  await registry.load();
  const { tenants } = await openTenants(ports, opened, role);
  const users = new Users(registry.of('user'));
  return {
    registry,
    tenants,
    certificates: ports.certificates,
    quotas: new Quotas(registry.of('quota'), ports.clock),
    users,
    signIn: await openSignIn(options, ports, users),
  };
}
