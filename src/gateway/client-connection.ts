import { Socket, type OnReadOpts, type SocketConstructorOpts } from 'node:net';
import { KafkaError } from '../protocol/errors.ts';
import { Fetch } from '../protocol/generated/messages.ts';
import { MalformedError, Reader } from '../protocol/reader.ts';
import { Writer } from '../protocol/writer.ts';
import type { Throttle } from '../security/quotas/throttle.ts';
import type { Session } from '../security/session.ts';
import { messageOf, VarveError } from '../system/errors.ts';
import { Exchange, type Peer } from './exchange.ts';
import type { Services } from './handler.ts';
import { Intake } from './limits/intake.ts';
import { Account } from './limits/memory-budget.ts';
import { unsentBytesOf } from './limits/unsent-bytes.ts';
import type { Guest } from './limits/visit.ts';
import { readTlsInto } from './read-tls-into.ts';
import { admitsNext, openThrottle } from './throttling.ts';
import { TURN_MS } from './turn.ts';

const MAX_UNANSWERED = 1024;
/** A request up to this size, such as a heartbeat, starts however short memory is. */
const TINY_BYTES = 1024;
/** A JoinGroup can wait for days after its client has gone. What it keeps then counts towards its group. */
const FORGET_AFTER_MS = 10_000;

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
export class ClientConnection implements Peer, Guest {
  readonly services: Services;
  readonly handlers: Peer['handlers'];
  readonly session: Session;
  readonly socket: Socket;
  readonly #port: number | undefined;
  readonly account: Account;
  readonly #intake: Intake;
  /** TLS keeps an encrypted copy of what it sends. */
  readonly #replyCopies: number;
  readonly #retry = (): void => this.#schedule();
  readonly #unanswered: Exchange[] = [];
  readonly #ending = new AbortController();
  readonly signal = this.#ending.signal;
  /** None until a quota is set. While it `isHeld`, the client is neither idle nor slow. */
  throttle: Throttle | undefined;
  #writtenBytes = 0;
  #lastReplyBytes = 0;
  /** Of the last read, by `performance.now`. The requests that came in one read share it. */
  #readAtMs = 0;
  #lacksMemory = false;
  #isEnding = false;
  #isPaused = false;
  #isStarting = false;
  #isScheduled = false;

  constructor(accepted: Socket, session: Session, services: Services, handlers: Peer['handlers']) {
    this.services = services;
    this.handlers = handlers;
    this.session = session;
    this.#port = accepted.remotePort;
    this.account = new Account(services.memoryBudget);
    this.#intake = new Intake(this.account, session, this.#retry);
    this.#replyCopies = session.entrance.usesTls ? 2 : 1;
    this.socket = readInto(accepted, {
      buffer: () => this.#intake.space(services.doorkeeper.readBytes),
      callback: (sizeBytes) => this.#receive(sizeBytes),
    });
    this.socket.on('drain', this.#retry);
    this.socket.on('error', (error) => services.logger.debug({ client: this.session.host }, messageOf(error)));
    this.socket.on('close', () => this.#onClose());
    if (services.security.quotas.isOn) this.#openThrottle().connected();
  }

  get isGateway(): boolean {
    return this.services.peerSessions.of(this.signal) !== undefined;
  }

  get movedBytes(): number {
    return this.#intake.receivedBytes + this.#writtenBytes - unsentBytesOf(this.socket);
  }

  get waitsFor(): Guest['waitsFor'] {
    if (this.socket.writableLength > 0) return 'client';
    if (this.account.waitCount > 0 || this.#lacksMemory) return 'memory';
    const first = this.#unanswered[0];
    if (first) return first.apiKey === Fetch.key ? 'records' : 'broker';
    if (this.#isPaused || this.throttle?.isHeld) return 'broker';
    return this.#intake.frames.heldBytes > 0 ? 'client' : 'nothing';
  }

  onAdmit(): void {
    if (!this.#isStarting) this.#schedule();
  }

  /** Starts no more requests, and closes once those under way are answered. */
  end(): void {
    this.#isEnding = true;
    this.services.memoryBudget.cancelWaits(this.account, this.#retry);
    this.#ending.abort();
    this.#schedule();
  }

  #onClose(): void {
    this.end();
    this.#intake.release();
    this.services.memoryBudget.close(this.account);
    if (this.account.sizeBytes > 0) setTimeout(() => this.account.forget(), FORGET_AFTER_MS).unref();
  }

  /** Returns whether to go on reading. */
  #receive(sizeBytes: number): boolean {
    this.#readAtMs = performance.now();
    this.#intake.received(sizeBytes);
    this.#isPaused = !this.#startRequests();
    return !this.#isPaused;
  }

  /** Returns false if a whole request has to wait, or the rest of one. */
  #startRequests(): boolean {
    const intake = this.#intake;
    const { frames } = intake;
    const turnEndMs = this.services.clock.now() + TURN_MS;
    this.#isStarting = true;
    try {
      for (let end; !this.#isEnding && (end = intake.frameEnd()) >= 0;) {
        // A SASL message without headers may be a single byte.
        const apiKey = this.session.conversation?.isBare
          ? -1
          : new Reader(frames.bytes, frames.frameStart, end).int16();
        if (!this.#mayStart(apiKey)) return false;
        if (this.#isThrottled()) return false;
        this.#lacksMemory = end - frames.frameStart > TINY_BYTES && !this.services.memoryBudget.mayStart(this.#retry);
        if (this.#lacksMemory) return false;
        if (this.services.clock.now() > turnEndMs) return this.#giveWay();
        const reader = new Reader(frames.bytes, frames.frameStart, end);
        intake.consume(end);
        this.#start(reader);
      }
      if (!this.#isEnding && this.#isThrottled()) return false;
    } catch (error) {
      this.#fail(error);
    } finally {
      this.#isStarting = false;
    }
    return !this.#isEnding && intake.mayRead();
  }

  #openThrottle(): Throttle {
    return (this.throttle ??= openThrottle(this, (reason) => this.#fail(reason)));
  }

  #isThrottled(): boolean {
    if (!this.services.security.quotas.isOn || this.session.conversation?.isBare) return false;
    return !admitsNext(this.#openThrottle(), this.#intake.frames);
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
    let result: unknown = null;
    try {
      result = exchange.throttle ? exchange.throttle.start(() => exchange.start(reader)) : exchange.start(reader);
    } finally {
      if (result === null) exchange.finish();
    }
    if (result === null) return this.services.traffic.countRequest(exchange.apiKey, 0, 0);
    exchange.arrivedAtMs = this.#readAtMs;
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
    if (!this.#isPaused) return;
    this.#isPaused = !this.#startRequests();
    this.#intake.trim();
    if (!this.#isPaused) this.socket.resume();
  }

  #send(answered: Exchange[]): void {
    const onSent = (): void => answered.forEach((exchange) => exchange.finish());
    try {
      const writer = new Writer(this.#lastReplyBytes);
      if (!this.socket.destroyed) this.#writeReplies(answered, writer);
      for (const exchange of answered) exchange.response = null;
      this.#writtenBytes += this.#lastReplyBytes = writer.sizeBytes;
      answered[0]!.memory.holdReply(writer.sizeBytes * this.#replyCopies);
      if (writer.sizeBytes > 0) return writer.sendTo(this.socket, onSent);
    } catch (error) {
      this.#fail(error);
      this.socket.destroy();
    }
    onSent();
  }

  #writeReplies(answered: Exchange[], writer: Writer): void {
    const nowMs = performance.now();
    for (const exchange of answered) {
      writer.firstError = 0;
      exchange.writeReply(writer);
      this.services.traffic.countRequest(exchange.apiKey, nowMs - exchange.arrivedAtMs, writer.firstError);
    }
  }

  #fail(error: unknown): void {
    const client = `${this.session.host}:${this.#port}`;
    const isExplained = [MalformedError, KafkaError, VarveError].some((kind) => error instanceof kind);
    if (isExplained) this.services.refusals.note('bad_request', `Closed a connection: ${messageOf(error)}`, { client });
    else this.services.logger.error({ client, err: error }, 'Closed a connection after an internal error');
    this.end();
  }
}
