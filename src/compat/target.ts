// The broker under test, and kafkajs's connections to it.
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import kafkajs, { type Kafka, type KafkaConfig, type SASLOptions } from 'kafkajs';
import type { ConnectionSettings } from '../client/connection.ts';
import type { Sasl } from '../client/sasl.ts';
import { formatAddress } from '../system/address.ts';

export interface Target extends ConnectionSettings {
  brokers: string[];
  /** Throws for a `HOST:PORT` that must not be sent the credentials. */
  checkAddress?: ((address: string) => void) | undefined;
  /** Leaves the topic's records in the archive alone. Only Varve's admin port can. */
  evict?: ((topic: string) => Promise<unknown>) | undefined;
}

export interface ConnectionOptions extends Pick<KafkaConfig, 'retry'> {
  onSocket?: (socket: Socket) => void;
}

export const PATIENT = { initialRetryTime: 50, maxRetryTime: 1000, retries: 20 };

function saslOptions(sasl: Sasl): SASLOptions {
  if (sasl.mechanism === 'OAUTHBEARER') {
    return { mechanism: 'oauthbearer', oauthBearerProvider: () => Promise.resolve({ value: sasl.token }) };
  }
  return { ...sasl, mechanism: sasl.mechanism.toLowerCase() } as SASLOptions;
}

/** Makes clients whose connections can all be cut, which kafkajs has no way to do. */
export class Connections {
  readonly #target: Target;
  readonly #sockets = new Set<Socket>();
  #isCut = false;

  constructor(target: Target) {
    this.#target = target;
  }

  kafka({ retry = PATIENT, onSocket }: ConnectionOptions = {}): Kafka {
    const { brokers, sasl } = this.#target;
    return new kafkajs.Kafka({
      ...{ clientId: 'compat', brokers, retry, sasl: sasl && saslOptions(sasl) },
      ...{ logLevel: kafkajs.logLevel.NOTHING, connectionTimeout: 30_000, authenticationTimeout: 30_000 },
      socketFactory: ({ host, port, onConnect }) => {
        const socket = this.#open(host, port, onConnect);
        onSocket?.(socket);
        return socket;
      },
    });
  }

  /** After this, none of the clients reaches the broker again. */
  cut(): void {
    this.#isCut = true;
    for (const socket of this.#sockets) socket.destroy(new Error('the case is over'));
  }

  #open(host: string, port: number, onConnect: () => void): Socket {
    if (this.#isCut) throw new Error('the case is over');
    const { tls, checkAddress } = this.#target;
    checkAddress?.(formatAddress(host, port));
    const servername = isIP(host) ? undefined : host;
    const socket = tls ? connectTls({ servername, ...tls, host, port }, onConnect) : connect({ host, port }, onConnect);
    this.#sockets.add(socket);
    return socket.on('close', () => this.#sockets.delete(socket));
  }
}
