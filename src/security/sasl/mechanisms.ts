// The broker's side of each SASL mechanism.
import { randomBytes } from 'node:crypto';
import { mask, sign, storedKeyOf, unescapeName, type ScramMechanism } from '../../protocol/scram.ts';
import { Refused, type CheckToken, type Identity } from '../identity.ts';
import { confirmPassword, type Passwords } from '../passwords.ts';
import type { Users } from '../users.ts';

/** One of these three follows each of the client's messages. */
export type Step = { reply: string } & (
  | { identity: Identity }
  | { next: Mechanism }
  /** The client is told why, and has to answer before it is refused. */
  | { refused: Refused }
);

/** Takes the client's next message. Throws Refused. */
export type Mechanism = (message: Buffer) => Step | Promise<Step>;

/** With `y`, the client could bind to the channel but sees that the broker cannot. Extensions are ignored. */
const SCRAM_FIRST = /^([ny],(?:a=([^,]+))?,)(n=([^,]+),r=([\x21-\x2b\x2d-\x7e]+)(?:,[a-zA-Z].*)?)$/s;
const SCRAM_LAST = /^(c=([^,]+),r=([^,]+)(?:,.*)?),p=([A-Za-z\d+/]+={0,2})$/s;
const MAX_SCRAM_BYTES = 4096;
const BEARER_HEADER = /^[ny],(?:a=([^,]+))?,$/;

function checkActsAsSelf(asked: string | undefined, name: string): void {
  if (asked && asked !== name) throw new Refused('the client asked to act as another user');
}

function parseScram(message: Buffer, pattern: RegExp): string[] {
  const fields = message.length <= MAX_SCRAM_BYTES && pattern.exec(message.toString());
  if (!fields) throw new Refused('a malformed message');
  return fields.slice(1);
}

/** RFC 4616. */
export function plain(passwords: Passwords, host: string): Mechanism {
  return async (message) => {
    const nameStart = message.indexOf(0) + 1;
    const nameEnd = message.indexOf(0, nameStart);
    if (nameEnd < 0) throw new Refused('a malformed message');
    const name = message.toString('utf8', nameStart, nameEnd);
    checkActsAsSelf(message.toString('utf8', 0, nameStart - 1), name);
    return { reply: '', identity: await passwords.check(name, message.subarray(nameEnd + 1), host) };
  };
}

/** RFC 5802. */
export function scram(users: Users, mechanism: ScramMechanism): Mechanism {
  return (opening) => {
    const [header = '', asked = '', first, escapedName = '', clientNonce = ''] = parseScram(opening, SCRAM_FIRST);
    const name = unescapeName(escapedName);
    checkActsAsSelf(unescapeName(asked), name);
    const verifier = users.verifierOf(name, mechanism);
    const nonce = clientNonce + randomBytes(18).toString('hex');
    const challenge = `r=${nonce},s=${verifier.salt.toString('base64')},i=${verifier.iterations}`;

    const next: Mechanism = (closing) => {
      const [last, binding, echoed = '', proof = ''] = parseScram(closing, SCRAM_LAST);
      // librdkafka before 2.6.1 puts its own nonce in front again.
      if (!echoed.endsWith(nonce)) throw new Refused('a wrong nonce');
      if (binding !== Buffer.from(header).toString('base64')) throw new Refused('a wrong channel binding');
      const transcript = `${first},${challenge},${last}`;
      const clientKey = mask(mechanism, Buffer.from(proof, 'base64'), verifier.storedKey, transcript);
      const identity = confirmPassword(users, name, verifier, storedKeyOf(mechanism, clientKey));
      return { reply: `v=${sign(mechanism, verifier.serverKey, transcript).toString('base64')}`, identity };
    };
    return { reply: challenge, next };
  };
}

/** RFC 7628. Extensions are allowed and ignored: nobody has signed them. */
export function oauthBearer(checkToken: CheckToken, host: string): Mechanism {
  return async (message) => {
    const [header = '', ...pairs] = message.toString().split('\x01');
    const asked = BEARER_HEADER.exec(header);
    const token = /^auth=Bearer +(\S+)$/i.exec(pairs.find((pair) => pair.startsWith('auth=')) ?? '')?.[1];
    if (!asked || !token || pairs.at(-1) !== '' || pairs.at(-2) !== '') throw new Refused('a malformed message');
    let identity: Identity;
    try {
      identity = await checkToken(token, host);
    } catch (refused) {
      if (refused instanceof Refused) return { reply: '{"status":"invalid_token"}', refused };
      throw refused;
    }
    checkActsAsSelf(unescapeName(asked[1] ?? ''), identity.name);
    return { reply: '', identity };
  };
}
