// Bearer tokens: JWTs that an identity provider has signed.
import { decodeProtectedHeader, errors, jwtVerify, type JWTPayload } from 'jose';
import type { Logger } from 'pino';
import type { Clock } from '../../system/clock.ts';
import { VarveError } from '../../system/errors.ts';
import type { CheckQueue } from '../check-queue.ts';
import { Refused, type CheckToken } from '../identity.ts';
import { principalOf } from '../principal.ts';
import { userNameFault } from '../users.ts';
import { KeySet } from './key-set.ts';

/** None with a shared secret: whoever can check such a token can make one. */
const ALGORITHMS = [
  ...['RS', 'PS', 'ES'].flatMap((family) => [256, 384, 512].map((bits) => family + bits)),
  ...['EdDSA', 'Ed25519'],
];
const MAX_TOKEN_LENGTH = 32 * 1024;
/** As Kafka's `sasl.oauthbearer.clock.skew.seconds`. */
const CLOCK_TOLERANCE_MS = 30_000;

export interface TokenRules {
  issuer: string;
  audience: string;
  nameClaim: string;
}

/** Some of the library's messages quote the token, so only its codes are passed on. */
function reasonOf(error: unknown): string {
  if (error instanceof errors.JWTExpired) return 'the token has expired';
  if (error instanceof errors.JWTClaimValidationFailed) return `the token's "${error.claim}" is wrong or missing`;
  return `the token is not valid${error instanceof errors.JOSEError ? ` (${error.code})` : ''}`;
}

/** A file must be there at the start. A provider may be away then, as at any other time. */
export async function openTokenCheck(
  location: string,
  { issuer, audience, nameClaim }: TokenRules,
  parts: { queue: CheckQueue; clock: Clock; logger: Logger },
): Promise<CheckToken> {
  const { queue, clock } = parts;
  const keySet = new KeySet(location, parts);
  if (!/^https?:/i.test(location)) await keySet.load();
  const clockTolerance = CLOCK_TOLERANCE_MS / 1000;
  const rules = { issuer, audience, algorithms: ALGORITHMS, requiredClaims: ['exp'], clockTolerance };

  async function claimsOf(token: string, host: string): Promise<JWTPayload> {
    if (token.length > MAX_TOKEN_LENGTH) throw new Refused('the token is longer than 32 KiB');
    try {
      const keys = await keySet.for(decodeProtectedHeader(token).kid);
      const verify = (): ReturnType<typeof jwtVerify> =>
        jwtVerify(token, keys, { ...rules, currentDate: new Date(clock.now()) });
      return (await queue.run(host, verify)).payload;
    } catch (error) {
      throw error instanceof VarveError ? error : new Refused(reasonOf(error));
    }
  }

  return async (token, host) => {
    const { [nameClaim]: name, exp = 0 } = await claimsOf(token, host);
    if (typeof name !== 'string' || userNameFault(name))
      throw new Refused(`the token's "${nameClaim}" is no user's name`);
    // A token that only the tolerance lets in gets what is left of that.
    const expiresAtMs = exp * 1000 + (exp * 1000 > clock.now() ? 0 : CLOCK_TOLERANCE_MS);
    return { name, principal: principalOf(name), expiresAtMs };
  };
}
