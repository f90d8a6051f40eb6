// A broker in this process, on a fake clock, whose handlers are called without a socket between.
import { setTimeout as sleep } from 'node:timers/promises';
import { pino } from 'pino';
import { openBroker } from '../../src/broker.ts';
import { openSqliteCatalog } from '../../src/catalog/sqlite.ts';
import { Exchange, type Peer } from '../../src/gateway/exchange.ts';
import type { Services } from '../../src/gateway/handler.ts';
import { Account } from '../../src/gateway/limits/memory-budget.ts';
import { systemNetwork, type Network } from '../../src/wiring/network.ts';
import { resolveOptions } from '../../src/options.ts';
import type { Api } from '../../src/protocol/codec.ts';
import { readResponse, writeRequest } from '../../src/protocol/frames.ts';
import { Reader } from '../../src/protocol/reader.ts';
import { Writer } from '../../src/protocol/writer.ts';
import { PLAIN_ENTRANCE, Session } from '../../src/security/session.ts';
import { systemDisk } from '../../src/system/disk.ts';
import type { FakeClock } from '../support/fake-clock.ts';
import type { Run } from './run.ts';

export const ADMINISTRATOR = 'root';
const ERROR_LEVEL = 50;
/** Real time, and so far above what a starved machine needs. */
const HANG_MS = 60_000;

export const inProcess = { openCatalog: openSqliteCatalog, disk: { ...systemDisk }, retriesAtStop: false };

/** With its size. */
export function frameOf(api: Api, version: number, request: unknown, clientId: string | null = 'fuzz'): Buffer {
  const writer = new Writer();
  writeRequest(writer, api, { version, correlationId: 0, clientId }, request);
  return Buffer.concat(writer.toChunks());
}

/** Moves the clock on until `work` is done, and fails if that never happens. */
export async function driven<Result>(clock: FakeClock, what: string, work: Promise<Result>): Promise<Result> {
  let isDone = false;
  const done = work.finally(() => (isDone = true));
  for (const startMs = Date.now(); !isDone; clock.advance(isDone ? 0 : 5)) {
    if (Date.now() - startMs > HANG_MS) throw new Error(`${what} hangs`);
    await Promise.race([done, sleep(20)]);
  }
  return done;
}

export async function openSubject(run: Run, clock: FakeClock, places: { dataDir: string; archive: string }) {
  let services: Services;
  const network: Network = {
    startAdmin: async () => ({ url: 'http://127.0.0.1', stop: async () => {} }) as never,
    async bind(...where) {
      const listener = await systemNetwork.bind(...where);
      const serve: typeof listener.serve = (...args) => listener.serve(...(([services] = args), args));
      return { port: listener.port, serve, stop: () => listener.stop() };
    },
  };
  function write(line: string) {
    const { level, msg, err } = JSON.parse(line);
    if (level >= ERROR_LEVEL) run.find({ message: msg, stack: err?.stack }, `none, but the log says "${msg}"`);
  }
  const logger = pino({ level: 'error' }, { write });
  const options = {
    ...places,
    port: 0,
    protocol: 'sasl_plaintext',
    initialRebalanceDelay: 0,
    segmentSize: '1MiB',
  } as const;
  const broker = await driven(
    clock,
    'A start',
    openBroker(resolveOptions(options), { logger, clock, network, ...inProcess }),
  );
  const handlers = [];
  for (const handler of services.handlers) handlers[handler.api.key] = handler;

  /** A connection, signed in as `user` if that is given. */
  function connect(user?: string) {
    const ending = new AbortController();
    const session = new Session({ ...PLAIN_ENTRANCE, usesSasl: true }, '127.0.0.1');
    if (user) session.principal = `User:${user}`;
    const peer = {
      services,
      handlers,
      session,
      account: new Account(services.memoryBudget),
      signal: ending.signal,
      onAdmit() {},
      end: () => ending.abort(),
    } as Peer;

    /** Takes a frame without its size, and gives the reply's. */
    async function exchange(content: Buffer) {
      const reader = new Reader(Buffer.from(content));
      const call = new Exchange(reader, peer);
      const writer = new Writer();
      try {
        call.response = await call.start(reader);
        call.writeReply(writer);
        const bytes = Buffer.concat(writer.toChunks()).subarray(4);
        return { bytes, api: handlers[call.apiKey].api as Api, version: call.version };
      } finally {
        call.finish();
      }
    }

    async function call<Input, Response>(api: Api<unknown, Input, Response>, version: number, request: Input) {
      const { bytes } = await driven(clock, api.name, exchange(frameOf(api, version, request).subarray(4)));
      return readResponse(new Reader(bytes, 4), api, version);
    }
    return { exchange, call, close: peer.end, signal: ending.signal, session };
  }

  return { address: broker.address, services, clock, connect, stop: () => driven(clock, 'A stop', broker.stop()) };
}

export type Subject = Awaited<ReturnType<typeof openSubject>>;
