export const ANONYMOUS = 'User:ANONYMOUS';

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

  /** `certified` is the principal of the client's certificate. */
  constructor(entrance: Entrance, host: string, certified?: string) {
    this.entrance = entrance;
    this.host = host;
    this.principal = entrance.usesSasl ? undefined : (certified ?? ANONYMOUS);
  }
}

export const PLAIN_ENTRANCE: Entrance = { name: 'main', usesTls: false, usesSasl: false };
