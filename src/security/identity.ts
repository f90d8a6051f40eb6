import type { Verifier } from './verifier.ts';

/** Who a client has proved to be. */
export interface Identity {
  /** Such as `alice`. */
  name: string;
  /** Such as `User:alice`. */
  principal: string;
  /** What the password matched. */
  verifier?: Verifier;
  /** When the token runs out. */
  expiresAtMs?: number;
}

/** A failed sign-in. The message is for the log, not for the client, and holds nothing that the client sent in secret. */
export class Refused extends Error {}

/** Throws Refused, or fails as `unavailable` if it cannot tell. */
export type CheckToken = (token: string, host: string) => Promise<Identity>;
