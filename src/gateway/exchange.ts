import { ErrorCode } from '../protocol/errors.ts';
import { readRequest, readRequestHeader, writeResponse } from '../protocol/frames.ts';
import { ApiVersions } from '../protocol/generated/messages.ts';
import { MalformedError, type Reader } from '../protocol/reader.ts';
import type { Writer } from '../protocol/writer.ts';
import type { Session } from '../security/session.ts';
import type { Call, Handler, Services } from './handler.ts';

/** One byte on the wire can cost an object in memory. */
const MAX_ARRAY_ELEMENTS = 1_000_000;

/** What all the requests of a connection have in common. */
export interface Peer {
  readonly services: Services;
  /** By API key. */
  readonly handlers: readonly (Handler | undefined)[];
  readonly session: Session;
  readonly signal: AbortSignal;
  /** Tells the connection that it may be able to go on. */
  onAdmit(): void;
}

/** One request, from its bytes to its reply's. */
export class Exchange implements Call {
  readonly apiKey: number;
  readonly correlationId: number;
  readonly clientId: string | null;
  version: number;
  admitsNext = false;
  onReplied: (() => void) | undefined;
  /** Undefined until the handler has answered, and null for no reply. */
  response: unknown;
  readonly #peer: Peer;
  readonly #handler: Handler;

  constructor(reader: Reader, peer: Peer) {
    const header = readRequestHeader(reader);
    const handler = peer.handlers[header.apiKey];
    if (!handler) throw new MalformedError(`API key ${header.apiKey} is not served`);
    this.apiKey = header.apiKey;
    this.version = header.version;
    this.correlationId = header.correlationId;
    this.clientId = header.clientId;
    this.#handler = handler;
    this.#peer = peer;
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

  /** Reads the rest of the request, and returns the handler's response or its promise. */
  start(reader: Reader): unknown {
    const { api, versions } = this.#handler;
    const [minVersion, maxVersion] = versions;
    if (this.version >= minVersion && this.version <= maxVersion) {
      reader.elementsLeft = MAX_ARRAY_ELEMENTS;
      return this.#handler.handle(readRequest(reader, api, this.version), this.#peer.services, this);
    }
    if (api !== ApiVersions) throw new MalformedError(`${api.name} version ${this.version} is not served`);
    // The one reply that a client of any age can read, which tells it what to ask next.
    this.version = 0;
    return { errorCode: ErrorCode.UNSUPPORTED_VERSION, apiKeys: [{ apiKey: api.key, minVersion, maxVersion }] };
  }

  writeReply(writer: Writer): void {
    if (this.response !== null) writeResponse(writer, this.#handler.api, this, this.response);
  }
}
