import type { Logger } from 'pino';
import type { Ports } from '../broker.ts';
import type { BrokerOptions } from '../options.ts';
import { signInIsOn } from '../options/listeners.ts';
import { signInFlagsOf } from '../options/sign-in-flags.ts';
import { CheckQueue } from '../security/check-queue.ts';
import { SignIn } from '../security/sign-in.ts';
import type { Users } from '../security/users.ts';
import { messageOf, VarveError } from '../system/errors.ts';

export async function openSignIn(options: BrokerOptions, { clock, logger }: Ports, users: Users): Promise<SignIn> {
  const { oauthJwks, oauthIssuer = '', oauthAudience = '', oauthNameClaim, sessionLifetime } = options;
  const queue = new CheckQueue();
  const rules = { issuer: oauthIssuer, audience: oauthAudience, nameClaim: oauthNameClaim };
  const checkToken = oauthJwks
    ? await (await import('../security/tokens/check.ts')).openTokenCheck(oauthJwks, rules, { queue, clock, logger })
    : undefined;
  return new SignIn({ users, queue, checkToken, lifetimeMs: sessionLifetime, clock, logger });
}

/** A flag that is forgotten at a restart, after a restore or on a read-only broker must not open the data to everyone. */
export function checkStaysClosed(options: BrokerOptions, users: Users): void {
  if (!users.hadSignIn || signInIsOn(options) || options.allowAnonymous) return;
  throw new VarveError(
    'usage',
    'This data was last served with sign-in, and now no listener has it: anyone who can connect could do everything. ' +
      'Add the flags that it had, such as --protocol sasl_ssl, or --allow-anonymous (allowAnonymous) to turn sign-in off.',
  );
}

/** A full disk must not stop the start. */
export async function recordSignIn(options: BrokerOptions, users: Users, logger: Logger): Promise<void> {
  const isOn = signInIsOn(options);
  if (users.hadSignIn && !isOn) logger.warn('Sign-in is now off, so no ACL or tenant keeps anyone out');
  if (options.readOnly) return;
  await users
    .noteSignIn(isOn ? signInFlagsOf(options) : undefined)
    .catch((error) => logger.warn(`Cannot record whether sign-in is on: ${messageOf(error)}`));
}
