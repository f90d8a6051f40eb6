import type { AdminServices } from '../../../src/admin/services.ts';
import { Exchange, type Peer } from '../../../src/gateway/exchange.ts';
import type { Handler, Services } from '../../../src/gateway/handler.ts';
import { Account } from '../../../src/gateway/limits/memory-budget.ts';
import type { Network } from '../../../src/wiring/network.ts';
import type { Api } from '../../../src/protocol/codec.ts';
import { KafkaError } from '../../../src/protocol/errors.ts';
import { readResponse, writeRequest } from '../../../src/protocol/frames.ts';
import { Reader } from '../../../src/protocol/reader.ts';
import { Writer } from '../../../src/protocol/writer.ts';
import { PLAIN_ENTRANCE, Session } from '../../../src/security/session.ts';
import { systemCode, VarveError } from '../../../src/system/errors.ts';
import type { Life } from './life.ts';

const USUAL_MS = 1;

/** A failure that the simulation caused, or that the broker means to show. Any other is a bug. */
export function isExplained(error: unknown): boolean {
  if (error instanceof VarveError || error instanceof KafkaError) return true;
  return /^E[A-Z]+$/.test(systemCode(error) ?? '') || (error as Error).name === 'AbortError';
}

/** A broker's ports without sockets. Requests still pass through the real codecs and handlers. */
export class Gateway implements Network {
  readonly #life: Life;
  readonly #underWay = new Set<Promise<unknown>>();
  #peer: Peer | undefined;
  #admin: AdminServices | undefined;

  constructor(life: Life) {
    this.#life = life;
  }

  async bind(_host: string, port: number) {
    const ending = new AbortController();
    const serve = (services: Services) => {
      const handlers: Handler[] = [];
      for (const handler of services.handlers) handlers[handler.api.key] = handler;
      this.#peer = {
        services,
        handlers,
        session: new Session(PLAIN_ENTRANCE, '127.0.0.1'),
        account: new Account(services.memoryBudget),
        signal: ending.signal,
        onAdmit() {},
      };
    };
    const stop = async () => {
      this.#peer = undefined;
      ending.abort();
      await Promise.allSettled(this.#underWay);
    };
    return { port, serve, stop };
  }

  startAdmin = async (services: AdminServices) => {
    this.#admin = services;
    return { url: 'http://127.0.0.1', stop: async () => void (this.#admin = undefined) };
  };

  /** Never ends if the broker dies meanwhile. */
  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.#life.clock.after(delayMs, resolve));
  }

  /** As `varve offload`. Returns whether it succeeded. */
  async offload(evict = false): Promise<boolean> {
    return (await this.#attempt(this.#admin?.archive.offload({ evict }))) !== undefined;
  }

  /** As `varve drain`. Returns whether it succeeded. */
  async drain(undo: boolean): Promise<boolean> {
    return (await this.#attempt(this.#admin?.cluster!.drain(undo))) !== undefined;
  }

  /** A connection that handlers can tell from the one that all clients share. It ends when the listener does. */
  connect(): Peer | undefined {
    return this.#peer && { ...this.#peer, signal: AbortSignal.any([this.#peer.signal]) };
  }

  /** Returns nothing if the connection breaks, which leaves the outcome unknown. The request is then at its end. */
  async call<Input, Response>(api: Api<unknown, Input, Response>, version: number, request: Input, own?: Peer) {
    const { world, name } = this.#life;
    const writer = new Writer();
    writeRequest(writer, api, { version, correlationId: 0, clientId: 'simulation' }, request);
    await world.clock.sleep(world.dice.delay(USUAL_MS));
    if (!this.#peer || this.#life.isOver || own?.signal.aborted) return undefined;
    world.note(`${name} ${api.name}`);
    const serving = this.#serve(writer.toBuffer(), own ?? this.#peer);
    this.#underWay.add(serving);
    const reply = await this.#attempt(serving).finally(() => this.#underWay.delete(serving));
    if (!reply || world.faults.strikes('lost reply')) return undefined;
    return readResponse(new Reader(reply, 8), api, version);
  }

  async #attempt<Result>(work: Promise<Result> | undefined): Promise<Result | undefined> {
    try {
      return work && (await this.#life.unlessOver(work));
    } catch (error) {
      if (!isExplained(error)) throw error;
      return undefined;
    }
  }

  async #serve(bytes: Buffer, peer: Peer): Promise<Buffer> {
    const reader = new Reader(bytes, 4);
    const exchange = new Exchange(reader, peer);
    const response = exchange.start(reader);
    // A connection reads its next request into the same memory.
    bytes.fill(0xff);
    exchange.response = await response;
    const writer = new Writer();
    exchange.writeReply(writer);
    const reply = Buffer.concat(writer.toChunks());
    exchange.finish();
    return reply;
  }
}
