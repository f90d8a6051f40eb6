// The options for bearer tokens.
import type { BrokerOptions } from '../options.ts';
import { isLoopback } from '../system/address.ts';
import { VarveError } from '../system/errors.ts';
import { text } from './values.ts';

/** Whoever can change the keys on their way can sign in as anyone. */
function isSafeLocation(input: string): boolean {
  if (!/^(\w+:\/\/|https?:|file:)/i.test(input)) return input !== '' && !input.includes('\0');
  if (!URL.canParse(input)) return false;
  const { protocol, hostname, username, password } = new URL(input);
  if (protocol === 'http:' && !isLoopback(hostname.replace(/^\[|\]$/g, ''))) return false;
  return !username && !password && ['https:', 'http:', 'file:'].includes(protocol);
}

export const keySetLocation = text(
  'an https URL without credentials, an http one on loopback, or a file',
  isSafeLocation,
);

export const claimText = text('a text that is not empty', (input) => input !== '');

export function checkTokenOptions({ oauthJwks, oauthIssuer, oauthAudience }: BrokerOptions): void {
  const given = [oauthJwks, oauthIssuer, oauthAudience].filter(Boolean).length;
  if (given === 0 || given === 3) return;
  throw new VarveError('usage', 'Tokens need all of --oauth-jwks, --oauth-issuer and --oauth-audience.');
}
