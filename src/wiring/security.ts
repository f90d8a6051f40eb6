// Who may come in, and what each may do and take.
import type { Ports } from '../broker.ts';
import type { BrokerOptions } from '../options.ts';
import type { Security } from '../security/security.ts';
import type { Opened, Role } from './role.ts';

export async function openSecurity(
  _options: BrokerOptions,
  _ports: Ports,
  _opened: Opened,
  role: Role,
): Promise<Security> {
  const { registry } = role;
  await registry.load();
  return {
    registry,
  };
}
