import type { Conversation } from './sasl/conversation.ts';

export const ANONYMOUS = 'User:ANONYMOUS';
/** Another gateway of the cluster that has proved itself. Every client's principal starts with `User:`. */
export const GATEWAY = 'Gateway:peer';

/** How clients reach one of the Kafka ports. */
export interface Entrance {
  /** The same on every gateway, so that a client is told the addresses of the listener that it came by. */
  readonly name: string;
  readonly usesTls: boolean;
  readonly usesSasl: boolean;
}

/** Who is at the other end of one connection. */
export class Session {
  readonly entrance: Entrance;
  /** The client's IP address. */
  readonly host: string;
  /** Such as `User:alice`. Where the entrance uses SASL, there is none until the client has signed in. */
  principal: string | undefined;
  /** By when the client has to sign in again, if ever. */
  expiresAtMs: number | undefined;
  /** From its first SaslHandshake on. */
  conversation: Conversation | undefined;

  /** `certified` is the principal of the client's certificate. */
  constructor(entrance: Entrance, host: string, certified?: string) {
    this.entrance = entrance;
    this.host = host;
    this.principal = entrance.usesSasl ? undefined : (certified ?? ANONYMOUS);
  }
}

/** The listener of --host and --port, by which gateways also reach each other. */
export const MAIN_LISTENER = 'main';

export const PLAIN_ENTRANCE: Entrance = { name: MAIN_LISTENER, usesTls: false, usesSasl: false };
