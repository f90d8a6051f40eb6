import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../src/client/connection.ts';
import type { Sasl } from '../../../src/client/sasl.ts';
import type { Api } from '../../../src/protocol/codec.ts';
import { Produce, type ProduceRequestInput } from '../../../src/protocol/generated/messages.ts';
import { MalformedError } from '../../../src/protocol/reader.ts';
import { show } from './tree.ts';

const PATIENCE_MS = 30_000;

/** Stands for the reply of a broker that hung up. */
export const CLOSED = { connection: 'closed' };

export async function poll(what: string, holds: () => Promise<unknown>) {
  const deadlineMs = Date.now() + PATIENCE_MS;
  for (let pauseMs = 2; !(await holds()); pauseMs = Math.min(pauseMs * 1.5, 100)) {
    if (Date.now() > deadlineMs) throw new Error(`Waited in vain for ${what}`);
    await sleep(pauseMs);
  }
}

/** One broker. Each request in flight has a connection to itself, so that a parked one holds up no other. */
export class Side {
  readonly name: string;
  readonly #address: string;
  readonly #sasl: Sasl | undefined;
  readonly #idle: Connection[] = [];
  readonly #all: Connection[] = [];

  constructor(name: string, address: string, sasl?: Sasl) {
    this.#sasl = sasl;
    this.name = name;
    this.#address = address;
  }

  call<Input, Reply>(api: Api<unknown, Input, Reply>, version: number, request: Input): Promise<Reply> {
    return this.#use(api.name, (connection) => connection.call(api, version, request));
  }

  /** As `call`, but hanging up counts as a reply. */
  async answer(api: Api, version: number, request: unknown): Promise<object> {
    const isSilent = api === Produce && (request as ProduceRequestInput).acks === 0;
    const exchange = (connection: Connection) => {
      if (!isSilent) return connection.call(api, version, request);
      // The reply to an empty write shows that the silent one is done, and that the connection outlived it.
      connection.send(api, version, request);
      return connection.call(Produce, 9, { acks: -1 });
    };
    const reply = await this.#use(`${api.name} v${version} ${show(request)}`, async (connection) => {
      try {
        return (await exchange(connection)) as object;
      } catch (error) {
        if (error instanceof MalformedError || !connection.socket.destroyed) throw error;
        return CLOSED;
      }
    });
    // A silent write that failed in one partition may still be on its way to disk in another.
    if (isSilent && reply === CLOSED) await this.call(Produce, 9, { acks: -1 });
    return reply;
  }

  close() {
    for (const connection of this.#all) connection.close();
  }

  async #use<Result>(what: string, exchange: (connection: Connection) => Promise<Result>): Promise<Result> {
    let connection = this.#idle.pop();
    if (!connection) {
      connection = await Connection.open(this.#address, 'differential', undefined, { sasl: this.#sasl });
      this.#all.push(connection);
    }
    let timer;
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => reject(new Error(`${this.name} did not answer ${what}`)), PATIENCE_MS);
    });
    const result = await Promise.race([exchange(connection), late]).finally(() => clearTimeout(timer));
    if (!connection.socket.destroyed) this.#idle.push(connection);
    return result;
  }
}
