import { Socket, type OnReadOpts, type SocketConstructorOpts } from 'node:net';
import { KafkaError } from '../protocol/errors.ts';
import { FrameBuffer } from '../protocol/frame-buffer.ts';
import { MalformedError, Reader } from '../protocol/reader.ts';
import { Writer } from '../protocol/writer.ts';
import type { Throttle } from '../security/quotas/throttle.ts';
import type { Session } from '../security/session.ts';
import { messageOf, VarveError } from '../system/errors.ts';
import { Exchange, type Peer } from './exchange.ts';
import { TURN_MS, type Services } from './handler.ts';
import { readTlsInto } from './read-tls-into.ts';
import { admitsNext, openThrottle } from './throttling.ts';

/** As Kafka's `socket.request.max.bytes`. */
const MAX_REQUEST_BYTES = 100 * 1024 * 1024;
const MAX_UNANSWERED = 1024;

/**
 * A server cannot ask for `onread`, which spares an allocation and a copy for every read. So the accepted socket,
 * which must be paused, hands its handle to one that can.
 */
function readInto(accepted: Socket, onread: OnReadOpts): Socket {
  if ('encrypted' in accepted) return readTlsInto(accepted, onread);
  const donor = accepted as Socket & { _handle: unknown };
  const handle = donor._handle;
  donor._handle = null;
  donor.destroy();
  return new Socket({ handle, onread } as SocketConstructorOpts);
}

/** One client's connection. Requests start in order, and replies leave in that order. */
export class ClientConnection implements Peer {
  readonly services: Services;
  readonly handlers: Peer['handlers'];
  readonly session: Session;
  readonly socket: Socket;
  readonly #port: number | undefined;
  readonly #frames = new FrameBuffer(MAX_REQUEST_BYTES);
  readonly #unanswered: Exchange[] = [];
  readonly #ending = new AbortController();
  readonly signal = this.#ending.signal;
  /** None until a quota is set. While it `isHeld`, the client is neither idle nor slow. */
  throttle: Throttle | undefined;
  #isEnding = false;
  #isPaused = false;
  #isStarting = false;
  #isScheduled = false;

  constructor(accepted: Socket, session: Session, services: Services, handlers: Peer['handlers']) {
    this.services = services;
    this.handlers = handlers;
    this.session = session;
    this.#port = accepted.remotePort;
    this.socket = readInto(accepted, { buffer: () => this.#frames.space(), callback: (size) => this.#receive(size) });
    this.socket.on('drain', () => this.#schedule());
    this.socket.on('error', (error) => services.logger.debug({ client: this.session.host }, messageOf(error)));
    this.socket.on('close', () => this.end());
    if (services.security.quotas.isOn) this.#openThrottle().connected();
  }

  onAdmit(): void {
    if (!this.#isStarting) this.#schedule();
  }

  /** Starts no more requests, and closes once those under way are answered. */
  end(): void {
    this.#isEnding = true;
    this.#ending.abort();
    this.#schedule();
  }

  /** Returns whether to go on reading. */
  #receive(sizeBytes: number): boolean {
    this.#frames.received(sizeBytes);
    this.#isPaused = !this.#startRequests();
    return !this.#isPaused;
  }

  /** Returns false if a whole request has to wait. */
  #startRequests(): boolean {
    const frames = this.#frames;
    const turnEndMs = this.services.clock.now() + TURN_MS;
    this.#isStarting = true;
    try {
      for (let end; !this.#isEnding && (end = frames.frameEnd()) >= 0;) {
        if (!this.#mayStart(new Reader(frames.bytes, frames.frameStart, end).int16())) return false;
        if (this.#isThrottled()) return false;
        if (this.services.clock.now() > turnEndMs) return this.#giveWay();
        const reader = new Reader(frames.bytes, frames.frameStart, end);
        frames.consume(end);
        this.#start(reader);
      }
      if (!this.#isEnding && this.#isThrottled()) return false;
    } catch (error) {
      this.#fail(error);
    } finally {
      this.#isStarting = false;
    }
    return !this.#isEnding;
  }

  #openThrottle(): Throttle {
    return (this.throttle ??= openThrottle(this, (reason) => this.#fail(reason)));
  }

  #isThrottled(): boolean {
    if (!this.services.security.quotas.isOn || this.session.conversation?.isBare) return false;
    return !admitsNext(this.#openThrottle(), this.#frames);
  }

  #giveWay(): false {
    setImmediate(() => this.#schedule());
    return false;
  }

  #mayStart(apiKey: number): boolean {
    const last = this.#unanswered.at(-1);
    if (this.socket.writableNeedDrain) return false;
    return !last || (last.admitsNext && last.apiKey === apiKey && this.#unanswered.length < MAX_UNANSWERED);
  }

  #start(reader: Reader): void {
    const exchange = new Exchange(reader, this);
    const result = exchange.throttle ? exchange.throttle.start(() => exchange.start(reader)) : exchange.start(reader);
    if (result === null) return;
    this.#unanswered.push(exchange);
    const answer = (response: unknown): void => {
      exchange.response = response;
      this.#schedule();
    };
    if (!(result instanceof Promise)) return answer(result);
    result.then(answer, (error) => {
      answer(null);
      this.#fail(error);
    });
  }

  /** The next tick comes after all the replies that one sync has completed, so they leave in one write. */
  #schedule(): void {
    if (this.#isScheduled) return;
    this.#isScheduled = true;
    process.nextTick(() => this.#proceed());
  }

  #proceed(): void {
    this.#isScheduled = false;
    const answered: Exchange[] = [];
    while (this.#unanswered[0]?.response !== undefined) answered.push(this.#unanswered.shift()!);
    if (answered.length > 0) this.#send(answered);
    if (this.socket.destroyed) return;
    if (this.#isEnding && this.#unanswered.length === 0) return this.socket.destroySoon();
    if (this.#isPaused && this.#startRequests()) {
      this.#isPaused = false;
      this.socket.resume();
    }
  }

  #send(answered: Exchange[]): void {
    const onSent = (): void => answered.forEach(({ onReplied }) => onReplied?.());
    try {
      const writer = new Writer();
      if (!this.socket.destroyed) for (const exchange of answered) exchange.writeReply(writer);
      if (writer.sizeBytes > 0) return writer.sendTo(this.socket, onSent);
    } catch (error) {
      this.#fail(error);
      this.socket.destroy();
    }
    onSent();
  }

  #fail(error: unknown): void {
    const client = `${this.session.host}:${this.#port}`;
    const isExplained = [MalformedError, KafkaError, VarveError].some((kind) => error instanceof kind);
    if (isExplained) this.services.logger.warn({ client }, `Closed a connection: ${messageOf(error)}`);
    else this.services.logger.error({ client, err: error }, 'Closed a connection after an internal error');
    this.end();
  }
}
