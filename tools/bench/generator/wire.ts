import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import type { Api } from '../../../src/protocol/codec.ts';
import { FrameBuffer } from '../../../src/protocol/frame-buffer.ts';
import { writeRequest } from '../../../src/protocol/frames.ts';
import { Reader } from '../../../src/protocol/reader.ts';
import { Writer } from '../../../src/protocol/writer.ts';

const MAX_REPLY_BYTES = 64 * 1024 * 1024;
const CORRELATION_ID_AT = 8;

/** `HOST:PORT`, or with TLS that and the authority to trust. */
export type Endpoint = string | { address: string; ca: string };
type OnReply = (reader: Reader, requestNumber: number, sizeBytes: number) => void;

export function encodeFrame<Input>(api: Api<unknown, Input>, version: number, request: Input): Buffer {
  const writer = new Writer();
  writeRequest(writer, api, { version, correlationId: 0, clientId: 'bench' }, request);
  return writer.toBuffer();
}

/** A connection for encoded frames. Unlike `Connection`, it copies no reply and makes no promise per request. */
export class Wire {
  /** Rejects once the connection has gone, or `onReply` has thrown. */
  readonly failed: Promise<never>;
  readonly #socket: Socket;
  readonly #frames = new FrameBuffer(MAX_REPLY_BYTES);
  readonly #onReply: OnReply;
  #sent = 0;
  #answered = 0;

  /** `onReply` reads from after the correlation id, in memory that is reused once it returns. */
  constructor(endpoint: Endpoint, onReply: OnReply) {
    const { address, ca } = typeof endpoint === 'string' ? { address: endpoint, ca: undefined } : endpoint;
    const { hostname: host, port } = new URL(`tcp://${address}`);
    const onread = { buffer: () => this.#frames.space(), callback: (sizeBytes: number) => this.#receive(sizeBytes) };
    const options = { host, port: Number(port), onread };
    this.#onReply = onReply;
    this.#socket = (ca ? connectTls({ ...options, ca }) : connect(options)).setNoDelay();
    this.failed = once(this.#socket, 'close').then(() => Promise.reject(new Error('the broker closed a connection')));
    // Nobody waits on it between rounds, or after `close`.
    this.failed.catch(() => undefined);
  }

  /** How many requests were sent, which is also the number of the next. */
  get sent(): number {
    return this.#sent;
  }

  /** Patches `frame` in place, so it must not be sent again before its reply has come. */
  send(frame: Buffer): void {
    frame.writeInt32BE(this.#sent++, CORRELATION_ID_AT);
    this.#socket.write(frame);
  }

  close(): void {
    this.#socket.destroy();
  }

  #receive(sizeBytes: number): boolean {
    this.#frames.received(sizeBytes);
    // The requests that these replies make room for leave in one write.
    this.#socket.cork();
    try {
      for (let end; (end = this.#frames.frameEnd()) >= 0; this.#frames.consume(end)) {
        const reader = new Reader(this.#frames.bytes, this.#frames.frameStart, end);
        if (reader.int32() !== this.#answered) throw new Error(`request ${this.#answered} got another's reply`);
        this.#onReply(reader, this.#answered++, end - this.#frames.frameStart);
      }
      this.#socket.uncork();
    } catch (error) {
      this.#socket.destroy(error as Error);
    }
    return true;
  }
}
