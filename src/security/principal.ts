// However a user signs in, ACLs, quotas and tenants know that user by one principal, such as `User:alice`.

const PREFIX = 'User:';

export function principalOf(name: string): string {
  return PREFIX + name;
}

/** Nothing for a principal that is no user's, such as a gateway's. */
export function userNameOf(principal: string): string | undefined {
  return principal.startsWith(PREFIX) ? principal.slice(PREFIX.length) : undefined;
}
