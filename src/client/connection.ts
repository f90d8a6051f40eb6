import { once } from 'node:events';
import { connect, isIP, type Socket } from 'node:net';
import { connect as connectTls, type ConnectionOptions } from 'node:tls';
import type { Api } from '../protocol/codec.ts';
import { FrameBuffer } from '../protocol/frame-buffer.ts';
import { readResponse, writeRequest } from '../protocol/frames.ts';
import { MalformedError, Reader } from '../protocol/reader.ts';
import { Writer } from '../protocol/writer.ts';
import { signIn, type Sasl } from './sasl.ts';

const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;

export interface ConnectionSettings {
  /** As `tls.connect` takes them. `{}` trusts the authorities that Node does. */
  tls?: ConnectionOptions | undefined;
  sasl?: Sasl | undefined;
}

interface Pending {
  correlationId: number;
  resolve(reader: Reader): void;
  reject(error: Error): void;
}

/** One connection to a broker, on which the caller picks each request's version. Requests may overlap. */
export class Connection {
  readonly socket: Socket;
  readonly #clientId: string;
  readonly #frames = new FrameBuffer(MAX_RESPONSE_BYTES);
  readonly #pending: Pending[] = [];
  #nextCorrelationId = 0;
  #failure: Error | undefined;

  /** `address` is `HOST:PORT`, with an IPv6 host in brackets. `signal` closes it, even before it is open. */
  static async open(
    address: string,
    clientId = 'varve',
    signal?: AbortSignal,
    settings: ConnectionSettings = {},
  ): Promise<Connection> {
    const connection = new Connection(address, clientId, signal, settings);
    await once(connection.socket, settings.tls ? 'secureConnect' : 'connect');
    try {
      if (settings.sasl) await signIn(connection, settings.sasl);
    } catch (error) {
      connection.close();
      throw error;
    }
    return connection;
  }

  private constructor(address: string, clientId: string, signal: AbortSignal | undefined, { tls }: ConnectionSettings) {
    const colon = address.lastIndexOf(':');
    this.#clientId = clientId;
    const host = address.slice(0, colon).replace(/^\[(.*)\]$/, '$1');
    const options = {
      host,
      port: Number(address.slice(colon + 1)),
      signal,
      onread: { buffer: () => this.#frames.space(), callback: (sizeBytes: number) => this.#receive(sizeBytes) },
    };
    const servername = isIP(host) ? undefined : host;
    this.socket = (tls ? connectTls({ servername, ...tls, ...options }) : connect(options)).setNoDelay();
    this.socket.on('error', (error) => (this.#failure = error));
    this.socket.on('close', () => {
      this.#failure ??= new Error(`the connection to ${address} closed`);
      for (const pending of this.#pending.splice(0)) pending.reject(this.#failure);
    });
  }

  async call<Input, Response>(api: Api<unknown, Input, Response>, version: number, request: Input): Promise<Response> {
    if (this.#failure) throw this.#failure;
    const correlationId = this.send(api, version, request);
    const reader = await new Promise<Reader>((resolve, reject) =>
      this.#pending.push({ correlationId, resolve, reject }),
    );
    return readResponse(reader, api, version);
  }

  /** Sends a request that gets no reply, and returns its correlation id. */
  send<Input>(api: Api<unknown, Input>, version: number, request: Input): number {
    const correlationId = this.#nextCorrelationId++ | 0;
    const writer = new Writer();
    writeRequest(writer, api, { version, correlationId, clientId: this.#clientId }, request);
    writer.sendTo(this.socket);
    return correlationId;
  }

  close(): void {
    this.socket.destroy();
  }

  #receive(sizeBytes: number): boolean {
    const frames = this.#frames;
    frames.received(sizeBytes);
    try {
      for (let end = frames.frameEnd(); end >= 0; end = frames.frameEnd()) {
        const reader = new Reader(Buffer.from(frames.bytes.subarray(frames.frameStart, end)));
        frames.consume(end);
        if (reader.int32() !== this.#pending[0]?.correlationId) throw new MalformedError('a reply came out of order');
        this.#pending.shift()!.resolve(reader);
      }
    } catch (error) {
      this.socket.destroy(error as Error);
    }
    return true;
  }
}
