import type { RawData, WebSocket } from 'ws';
import { z } from 'zod/v3';
import { VarveError } from '../system/errors.ts';
import { deferred } from '../system/signal.ts';
import type { AdminLimits } from './limits.ts';
import type { SocketEnd, SocketGreeting } from './records/replies.ts';

const GOING_AWAY = 1001;
const REFUSED = 1008;
const FAILED = 1011;
const CLOSE_CODES: Partial<Record<SocketEnd['error'], number>> = {
  unavailable: GOING_AWAY,
  damaged: FAILED,
  internal: FAILED,
};
const NEEDS_GREETING = 'Send one message and no more: {} or {"authorization":"…"}.';

const greetingSchema = z.object({ authorization: z.string().optional() }).strict();

/** A parser's message would repeat the secret, so none is passed on. */
function greetingIn(data: RawData): SocketGreeting | undefined {
  try {
    return greetingSchema.parse(JSON.parse((data as Buffer).toString()));
  } catch {
    return undefined;
  }
}

/** One WebSocket, which hears a greeting and then only sends. It holds at most one message of the route's. */
export class SocketLine {
  readonly #socket: WebSocket;
  readonly #ended = new AbortController();
  readonly #greeted = deferred<SocketGreeting>();

  constructor(socket: WebSocket, { requestMs, stalledMs }: AdminLimits) {
    this.#socket = socket;
    const lateness = setTimeout(() => this.end('usage', NEEDS_GREETING), requestMs);
    // A peer that has died, or has stopped reading, answers no ping.
    const silence = setTimeout(() => socket.terminate(), stalledMs);
    const pings = setInterval(() => socket.ping(), stalledMs / 4);
    socket.on('pong', () => silence.refresh());
    // Pongs to a client that does not read them would pile up.
    socket.on('ping', (data) => socket.bufferedAmount === 0 && socket.pong(data));
    socket.once('message', (data) => {
      clearTimeout(lateness);
      socket.once('message', () => this.end('usage', NEEDS_GREETING));
      const greeting = greetingIn(data);
      if (greeting) this.#greeted.resolve(greeting);
      else this.end('usage', NEEDS_GREETING);
    });
    // The library has begun to close it, with the code that fits.
    socket.on('error', () => this.#ended.abort());
    socket.once('close', () => {
      [lateness, silence, pings].forEach(clearTimeout);
      this.#ended.abort();
    });
    this.signal.addEventListener('abort', () => this.#greeted.reject(new VarveError('usage', NEEDS_GREETING)));
  }

  /** Aborts when nothing more can be sent. */
  get signal(): AbortSignal {
    return this.#ended.signal;
  }

  get greeting(): Promise<SocketGreeting> {
    return this.#greeted.promise;
  }

  /** Resolves once the kernel has taken the message. */
  send(message: object): Promise<void> {
    return new Promise((resolve, reject) => {
      this.#socket.send(JSON.stringify(message), (error) => {
        if (!error) return resolve();
        this.#ended.abort();
        reject(error);
      });
    });
  }

  end(error: SocketEnd['error'], message: string): void {
    if (this.signal.aborted) return;
    this.#ended.abort();
    this.#socket.send(JSON.stringify({ type: 'end', error, message } satisfies SocketEnd));
    this.#socket.close(CLOSE_CODES[error] ?? REFUSED);
  }
}
