// Who may come in, and what each may do and take.
import type { Ports } from '../broker.ts';
import type { BrokerOptions } from '../options.ts';
import { signInIsOn } from '../options/listeners.ts';
import { OPEN_ACCESS } from '../security/access.ts';
import { Acls } from '../security/acls/acls.ts';
import { Authorizer } from '../security/acls/authorizer.ts';
import { DenialLog } from '../security/acls/denial-log.ts';
import { Quotas } from '../security/quotas/quotas.ts';
import type { Security } from '../security/security.ts';
import { Users } from '../security/users.ts';
import type { Opened, Role } from './role.ts';
import { checkStaysClosed, openSignIn } from './sign-in.ts';
import { openTenants } from './tenants.ts';

export async function openSecurity(
  options: BrokerOptions,
  ports: Ports,
  opened: Opened,
  role: Role,
): Promise<Security> {
  const { registry } = role;
  await registry.load();
  const { tenants, ...tenantTools } = await openTenants(options, ports, opened, role);
  const users = new Users(registry.of('user'));
  checkStaysClosed(options, users);
  const denials = new DenialLog(ports.logger, ports.clock);
  return {
    registry,
    access: signInIsOn(options) ? new Authorizer({ registry, users, tenants, denials }) : OPEN_ACCESS,
    acls: new Acls(registry.of('acl')),
    tenants,
    ...tenantTools,
    certificates: ports.certificates,
    quotas: new Quotas(registry.of('quota'), ports.clock),
    users,
    signIn: await openSignIn(options, ports, users),
  };
}
