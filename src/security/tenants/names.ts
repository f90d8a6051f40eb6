import { VarveError } from '../../system/errors.ts';
import { excerpt } from '../../system/format.ts';
import { principalOf, userNameOf } from '../principal.ts';

/** Kafka takes `.` and `_` for the same in a topic's name, so with either, two tenants' topics could collide. */
const PART = /^[a-zA-Z0-9][a-zA-Z0-9-]{0,62}$/;
const RULE = 'up to 63 letters, digits and "-", starting with a letter or a digit';
const MAX_PRINCIPAL_LENGTH = 1024;

export function checkTenantName(name: string): void {
  if (!PART.test(name)) throw new VarveError('usage', `${excerpt(name)} cannot name a tenant. Use ${RULE}.`);
}

/** Throws unless the name is `tenant.namespace`. */
export function tenantOfNamespace(name: string): string {
  const parts = name.split('.', 3);
  if (parts.length === 2 && parts.every((part) => PART.test(part))) return parts[0]!;
  const cure = `Write TENANT.NAMESPACE, such as acme.orders, each of ${RULE}.`;
  throw new VarveError('usage', `${excerpt(name)} cannot name a namespace. ${cure}`);
}

/** Takes `alice` or `User:alice`. It need not be in "varve users": certificates and tokens name users too. */
export function memberPrincipal(user: string): string {
  const name = userNameOf(user) ?? user;
  if (name !== '*' && name.length <= MAX_PRINCIPAL_LENGTH && /^[^\p{Cc}\p{Cs}]+$/u.test(name)) return principalOf(name);
  const rule = `Name one user, in 1 to ${MAX_PRINCIPAL_LENGTH} printable characters, such as alice or "CN=orders".`;
  throw new VarveError('usage', `${excerpt(user)} cannot be a tenant's user. ${rule}`);
}

export function noSuchTenant(name: string): VarveError {
  const cure = 'See "varve tenants list", or add it with "varve tenants create".';
  return new VarveError('missing', `There is no tenant ${excerpt(name)}. ${cure}`);
}

export function noSuchNamespace(name: string): VarveError {
  const cure = 'See "varve namespaces list", or add it with "varve namespaces create".';
  return new VarveError('missing', `There is no namespace ${excerpt(name)}. ${cure}`);
}
