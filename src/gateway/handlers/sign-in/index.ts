import type { Handler } from '../../handler.ts';
import { saslAuthenticate, saslHandshake } from './sasl.ts';
import { alterUserScramCredentials, describeUserScramCredentials } from './scram-credentials.ts';

export const signInHandlers: readonly Handler[] = [
  saslHandshake,
  saslAuthenticate,
  describeUserScramCredentials,
  alterUserScramCredentials,
];
