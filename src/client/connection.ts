import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import type { Api } from '../protocol/codec.ts';
import { FrameBuffer } from '../protocol/frame-buffer.ts';
import { readResponse, writeRequest } from '../protocol/frames.ts';
import { MalformedError, Reader } from '../protocol/reader.ts';
import { Writer } from '../protocol/writer.ts';

const MAX_RESPONSE_BYTES = 256 * 1024 * 1024;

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
  static async open(address: string, clientId = 'varve', signal?: AbortSignal): Promise<Connection> {
    const connection = new Connection(address, clientId, signal);
    await once(connection.socket, 'connect');
    return connection;
  }

  private constructor(address: string, clientId: string, signal: AbortSignal | undefined) {
    const colon = address.lastIndexOf(':');
    this.#clientId = clientId;
    this.socket = connect({
      host: address.slice(0, colon).replace(/^\[(.*)\]$/, '$1'),
      port: Number(address.slice(colon + 1)),
      noDelay: true,
      signal,
      onread: { buffer: () => this.#frames.space(), callback: (sizeBytes) => this.#receive(sizeBytes) },
    });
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
