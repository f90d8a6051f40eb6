import { ErrorCode } from '../protocol/errors.ts';
import { readRequest, readRequestHeader, writeResponse } from '../protocol/frames.ts';
import { ApiVersions } from '../protocol/generated/messages.ts';
import { MalformedError, type Reader } from '../protocol/reader.ts';
import type { Writer } from '../protocol/writer.ts';
import type { Throttle } from '../security/quotas/throttle.ts';
import type { Session } from '../security/session.ts';
import type { Call, Handler, Services } from './handler.ts';
import type { Account } from './limits/memory-budget.ts';
import { RequestMemory } from './limits/request-memory.ts';
import { BARE_HEADER, checkSignedIn, writeBareReply } from './sign-in-gate.ts';

const MAX_ELEMENTS_BEFORE_SIGN_IN = 100;
/** About what a request, or an element of one of its arrays, costs with all that a handler makes of it. */
export const ELEMENT_BYTES = 400;
/** A topic, a group or another element of an outermost array costs this many times as much. */
const OUTER_WEIGHT = 4;
/** The part of the budget that one request's elements may cost. */
const ELEMENTS_SHARE = 1 / 2;

/** What all the requests of a connection have in common. */
export interface Peer {
  readonly services: Services;
  /** By API key. */
  readonly handlers: readonly (Handler | undefined)[];
  readonly session: Session;
  readonly account: Account;
  readonly signal: AbortSignal;
  readonly throttle?: Throttle | undefined;
  /** Tells the connection that it may be able to go on. */
  onAdmit(): void;
  end(): void;
}

/** One request, from its bytes to its reply's. */
export class Exchange implements Call {
  readonly apiKey: number;
  readonly correlationId: number;
  readonly clientId: string | null;
  readonly throttle: Throttle | undefined;
  readonly memory: RequestMemory;
  version: number;
  admitsNext = false;
  arrivedAtMs = 0;
  onReplied: (() => void) | undefined;
  /** Undefined until the handler has answered, and null for no reply. */
  response: unknown;
  readonly #peer: Peer;
  readonly #handler: Handler;
  readonly #isBare: boolean;

  constructor(reader: Reader, peer: Peer) {
    this.#isBare = peer.session.conversation?.isBare === true;
    const header = this.#isBare ? BARE_HEADER : readRequestHeader(reader);
    const handler = peer.handlers[header.apiKey];
    if (!handler) throw new MalformedError(`API key ${header.apiKey} is not served`);
    checkSignedIn(peer.session, handler, peer.services.clock);
    this.apiKey = header.apiKey;
    this.version = header.version;
    this.correlationId = header.correlationId;
    this.clientId = header.clientId;
    this.#handler = handler;
    this.#peer = peer;
    this.memory = new RequestMemory(peer.account, peer.signal);
    this.throttle = peer.throttle?.isOn ? peer.throttle : undefined;
  }

  get session(): Session {
    return this.#peer.session;
  }

  get signal(): AbortSignal {
    return this.#peer.signal;
  }

  admitNext(): void {
    this.admitsNext = true;
    this.#peer.onAdmit();
  }

  hangUp(): void {
    this.#peer.end();
  }

  /** Reads the rest of the request, and returns the handler's response or its promise. */
  start(reader: Reader): unknown {
    if (this.#isBare) return this.#handler.handle({ authBytes: reader.rest() }, this.#peer.services, this);
    const { api, versions } = this.#handler;
    const [minVersion, maxVersion] = versions;
    if (this.version >= minVersion && this.version <= maxVersion) {
      return this.#handler.handle(this.#read(reader), this.#peer.services, this);
    }
    if (api !== ApiVersions) throw new MalformedError(`${api.name} version ${this.version} is not served`);
    // The one reply that a client of any age can read, which tells it what to ask next.
    this.version = 0;
    return { errorCode: ErrorCode.UNSUPPORTED_VERSION, apiKeys: [{ apiKey: api.key, minVersion, maxVersion }] };
  }

  /** Ends it, once the socket has done with the reply or there will be none. */
  finish(): void {
    this.memory.release();
    this.onReplied?.();
  }

  #read(reader: Reader): unknown {
    const affordable = Math.floor((this.#peer.account.budget.limitBytes * ELEMENTS_SHARE) / ELEMENT_BYTES);
    const maxElements = this.session.principal === undefined ? MAX_ELEMENTS_BEFORE_SIGN_IN : affordable;
    const sizeBytes = reader.remaining + (this.clientId?.length ?? 0);
    reader.elementsLeft = maxElements;
    reader.outerWeight = OUTER_WEIGHT;
    const request = readRequest(reader, this.#handler.api, this.version);
    this.memory.hold(sizeBytes - reader.viewedBytes + (1 + maxElements - reader.elementsLeft) * ELEMENT_BYTES);
    return request;
  }

  writeReply(writer: Writer): void {
    if (this.#isBare) writeBareReply(writer, this.response ?? {});
    else if (this.response === null) return;
    else if (!this.throttle) writeResponse(writer, this.#handler.api, this, this.response);
    else this.throttle.reply(this.response as object, (told) => writeResponse(writer, this.#handler.api, this, told));
  }
}
