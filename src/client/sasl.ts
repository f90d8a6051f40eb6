import { randomBytes } from 'node:crypto';
import { ErrorCode, errorName } from '../protocol/errors.ts';
import { SaslAuthenticate, SaslHandshake } from '../protocol/generated/messages.ts';
import * as scram from '../protocol/scram.ts';
import { VarveError } from '../system/errors.ts';
import type { Connection } from './connection.ts';

interface Password {
  username: string;
  password: string;
}

export type Sasl =
  ({ mechanism: 'PLAIN' | scram.ScramMechanism } & Password) | { mechanism: 'OAUTHBEARER'; token: string };

/** Sends one message of a mechanism, and gives the broker's. */
export type Say = (message: string) => Promise<string>;

function refused(reason: string): VarveError {
  return new VarveError('usage', `Cannot sign in. ${reason}`);
}

async function proveByScram(mechanism: scram.ScramMechanism, user: Password, say: Say): Promise<void> {
  const ownNonce = randomBytes(24).toString('base64');
  const first = `n=${scram.escapeName(user.username)},r=${ownNonce}`;
  const challenge = await say(`n,,${first}`);
  const [, nonce = '', salt = '', count] = /^r=([^,]+),s=([^,]+),i=(\d+)/.exec(challenge) ?? [];
  const iterations = Number(count);
  if (!nonce.startsWith(ownNonce) || iterations < scram.MIN_ITERATIONS || iterations > scram.MAX_ITERATIONS) {
    throw refused("The broker's SCRAM challenge is not valid.");
  }
  const salted = await scram.saltPassword(mechanism, user.password, { salt: Buffer.from(salt, 'base64'), iterations });
  const { clientKey, storedKey, serverKey } = scram.keysOf(mechanism, salted);
  const last = `c=biws,r=${nonce}`;
  const transcript = `${first},${challenge},${last}`;
  const verdict = await say(`${last},p=${scram.mask(mechanism, clientKey, storedKey, transcript).toString('base64')}`);
  if (verdict !== `v=${scram.sign(mechanism, serverKey, transcript).toString('base64')}`) {
    throw refused('What answers there does not know the password, so it may not be the broker.');
  }
}

/** The client's side of a mechanism. */
export async function converse(sasl: Sasl, say: Say): Promise<void> {
  if (sasl.mechanism === 'OAUTHBEARER') {
    // An answer that is not empty is a refusal, which RFC 7628 has the client acknowledge.
    if ((await say(`n,,\x01auth=Bearer ${sasl.token}\x01\x01`)) !== '') await say('\x01');
  } else if (sasl.mechanism === 'PLAIN') await say(`\0${sasl.username}\0${sasl.password}`);
  else await proveByScram(sasl.mechanism, sasl, say);
}

/** Signs in, or in again. Gives the session's lifetime in milliseconds, or 0 for none. A refusal is of the kind `usage`. */
export async function signIn(connection: Pick<Connection, 'call'>, sasl: Sasl): Promise<number> {
  const { errorCode, mechanisms } = await connection.call(SaslHandshake, 1, { mechanism: sasl.mechanism });
  if (errorCode === ErrorCode.UNSUPPORTED_SASL_MECHANISM) {
    throw refused(`The broker does not offer ${sasl.mechanism}, only ${mechanisms.join(', ')}.`);
  }
  if (errorCode) throw refused(`That port expects no sign-in (${errorName(errorCode)}). Leave the credentials out.`);
  let lifetimeMs = 0;
  await converse(sasl, async (message) => {
    const reply = await connection.call(SaslAuthenticate, 1, { authBytes: Buffer.from(message) });
    if (reply.errorCode) throw refused(reply.errorMessage ?? errorName(reply.errorCode));
    lifetimeMs = reply.sessionLifetimeMs;
    return reply.authBytes.toString();
  });
  return lifetimeMs;
}
