// Finds out what is behind an address. No credentials are sent.
import { once } from 'node:events';
import { createServer, connect, type AddressInfo, type Server } from 'node:net';
import { randomBytes } from 'node:crypto';
import { Connection } from '../client/connection.ts';
import type { ListenerPlan } from '../options/listeners.ts';
import { ApiVersions, Metadata } from '../protocol/generated/messages.ts';
import { formatAddress } from '../system/address.ts';
import { systemCode } from '../system/errors.ts';

const ANSWER_MS = 5000;

export type Occupant =
  | { kind: 'nothing'; reason: string }
  | { kind: 'stranger' }
  /** One that wants a sign-in does not tell its cluster. */
  | { kind: 'broker'; clusterId?: string | null };

function isUnreached(error: unknown): boolean {
  const { syscall } = (error instanceof AggregateError ? error.errors[0] : error) as NodeJS.ErrnoException;
  return syscall === 'connect' || syscall === 'getaddrinfo';
}

/** Asks as a client of this listener would. */
export async function occupantOf(host: string, port: number, { usesTls, usesSasl }: ListenerPlan): Promise<Occupant> {
  const tls = usesTls ? { rejectUnauthorized: false } : undefined;
  let connection: Connection | undefined;
  try {
    connection = await Connection.open(formatAddress(host, port), 'varve-doctor', AbortSignal.timeout(ANSWER_MS), {
      tls,
    });
    await connection.call(ApiVersions, 0, {});
    if (usesSasl) return { kind: 'broker' };
    const metadata = await connection.call(Metadata, 4, { topics: [] }).catch(() => undefined);
    return { kind: 'broker', clusterId: metadata?.clusterId };
  } catch (error) {
    if (isUnreached(error)) return { kind: 'nothing', reason: systemCode(error)! };
    if (!connection && systemCode(error) === 'ABORT_ERR') return { kind: 'nothing', reason: 'no answer' };
    return { kind: 'stranger' };
  } finally {
    connection?.close();
  }
}

/** A port that is held for a moment, and answers each connection with a mark that only it knows. */
export class HeldPort {
  readonly #mark = randomBytes(8);
  readonly #server: Server = createServer((socket) =>
    socket.on('error', () => {}).end(this.#mark, () => socket.destroy()),
  );

  /** Resolves with nothing if the port is in use. */
  static async take(host: string, port: number): Promise<HeldPort | undefined> {
    const held = new HeldPort();
    return once(held.#server.listen({ host, port }).unref(), 'listening').then(
      () => held,
      (error: Error) => (systemCode(error) === 'EADDRINUSE' ? undefined : Promise.reject(error)),
    );
  }

  get port(): number {
    return (this.#server.address() as AddressInfo).port;
  }

  /** Resolves with nothing if that address leads here. */
  async otherAt(host: string, port: number): Promise<Occupant | undefined> {
    const signal = AbortSignal.timeout(ANSWER_MS);
    const socket = connect({ host, port, signal }).on('error', () => {});
    try {
      await once(socket, 'connect');
    } catch (error) {
      return { kind: 'nothing', reason: signal.aborted ? 'no answer' : systemCode(error)! };
    }
    const first = await new Promise<Buffer | undefined>((resolve) =>
      socket.once('data', resolve).on('close', () => resolve(undefined)),
    );
    socket.destroy();
    return first?.equals(this.#mark) ? undefined : { kind: 'stranger' };
  }

  release(): void {
    this.#server.close();
  }
}
