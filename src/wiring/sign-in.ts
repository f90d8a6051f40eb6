import type { Ports } from '../broker.ts';
import type { BrokerOptions } from '../options.ts';
import { CheckQueue } from '../security/check-queue.ts';
import { SignIn } from '../security/sign-in.ts';
import type { Users } from '../security/users.ts';

export async function openSignIn(options: BrokerOptions, { clock, logger }: Ports, users: Users): Promise<SignIn> {
  const { oauthJwks, oauthIssuer = '', oauthAudience = '', oauthNameClaim, sessionLifetime } = options;
  const queue = new CheckQueue();
  const rules = { issuer: oauthIssuer, audience: oauthAudience, nameClaim: oauthNameClaim };
  const checkToken = oauthJwks
    ? await (await import('../security/tokens/check.ts')).openTokenCheck(oauthJwks, rules, { queue, clock, logger })
    : undefined;
  return new SignIn({ users, queue, checkToken, lifetimeMs: sessionLifetime, clock, logger });
}
