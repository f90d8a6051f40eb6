// Who is calling the admin port.
import type { Security } from '../security/security.ts';
import { ANONYMOUS } from '../security/session.ts';
import { isSameSecret } from './local-token.ts';
import type { Caller } from './permission.ts';
import { redeem } from './tickets.ts';

export const NO_CREDENTIALS = 'Sign in with a name and password (Basic), a bearer token or a client certificate.';
export const WRONG_CREDENTIALS = 'The name and password, or the token, are not accepted.';

export interface Credentials {
  /** The header of that name. */
  authorization: string | undefined;
  /** The principal of the client's certificate. */
  certified: string | undefined;
  host: string;
}

/** Everybody, while sign-in is off. */
export const ANYBODY: Caller = { principal: ANONYMOUS, by: 'nothing', isAdministrator: true, may: () => true };
const OWNER: Caller = { ...ANYBODY, principal: 'the holder of the local token', by: 'local token' };

function callerOf(security: Security, by: Caller['by'], host: string, principal?: string): Caller | undefined {
  if (principal === undefined) return undefined;
  return {
    principal,
    by,
    host,
    get isAdministrator() {
      return security.users.isAdministrator(principal);
    },
    tenant: security.tenants.tenantOf(principal),
    may: (operation, type, name) => security.access.allows({ principal, host }, operation, type, name),
  };
}

/** Nothing if the credentials are absent or wrong. A header counts before a certificate, even one that is wrong. */
export async function identify(
  security: Security,
  localToken: string,
  { authorization, certified, host }: Credentials,
): Promise<Caller | undefined> {
  if (authorization === undefined) return callerOf(security, 'certificate', host, certified);
  const [, scheme = '', secret = ''] = /^(\w+) +(\S+)$/.exec(redeem(authorization, Date.now())) ?? [];
  if (scheme.toLowerCase() === 'bearer') {
    if (isSameSecret(secret, localToken)) return OWNER;
    return callerOf(security, 'token', host, await security.signIn.byToken(secret, host));
  }
  const pair = Buffer.from(secret, 'base64');
  const colon = pair.indexOf(':');
  if (scheme.toLowerCase() !== 'basic' || colon < 0) return undefined;
  const principal = await security.signIn.byPassword(pair.toString('utf8', 0, colon), pair.subarray(colon + 1), host);
  return callerOf(security, 'password', host, principal);
}
