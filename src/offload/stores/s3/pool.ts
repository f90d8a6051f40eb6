import type { S3Client } from '@aws-sdk/client-s3';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import { storeClosed } from '../failures.ts';
import { createClient } from './client.ts';
import { explain, wasPutOff, type Action } from './explain.ts';
import type { S3Settings } from './settings.ts';

/** The mean pause before each further attempt. */
const PAUSES_MS = [50, 200, 800];

/** Sends one request and reads its whole reply. */
type Exchange<Result> = (client: S3Client, options: { abortSignal: AbortSignal }) => Promise<Result>;

/** A bounded set of connections. Its failures are VarveErrors. */
export class Pool {
  readonly #settings: S3Settings;
  readonly #client: S3Client;
  readonly #limit: LimitFunction;
  readonly #inFlight = new Set<AbortController>();
  #closed = false;

  constructor(settings: S3Settings, connections: number, hasLandings = false) {
    this.#settings = settings;
    this.#client = createClient(settings, hasLandings);
    this.#limit = pLimit(connections);
  }

  /** For a request that does no harm if it is carried out twice. */
  retrying<Result>(action: Action, exchange: Exchange<Result>): Promise<Result> {
    return this.#run(action, exchange, true);
  }

  /** Sends it again only when the server has said that it did nothing. */
  atMostOnce<Result>(action: Action, exchange: Exchange<Result>): Promise<Result> {
    return this.#run(action, exchange, false);
  }

  close(): void {
    this.#closed = true;
    for (const request of this.#inFlight) request.abort();
    this.#client.destroy();
  }

  async #run<Result>(action: Action, exchange: Exchange<Result>, isRepeatable: boolean): Promise<Result> {
    for (let attempt = 0; ; attempt++) {
      try {
        return await this.#limit(() => this.#attempt(exchange));
      } catch (error) {
        if (this.#closed) throw storeClosed();
        const failure = explain(error, action, this.#settings);
        const pauseMs = PAUSES_MS[attempt];
        if (!pauseMs || !(wasPutOff(error) || (isRepeatable && failure.kind === 'unavailable'))) throw failure;
        await sleep(pauseMs * (0.5 + Math.random()));
      }
    }
  }

  async #attempt<Result>(exchange: Exchange<Result>): Promise<Result> {
    if (this.#closed) throw storeClosed();
    const request = new AbortController();
    this.#inFlight.add(request);
    try {
      return await exchange(this.#client, { abortSignal: request.signal });
    } catch (error) {
      // Frees a connection that still has a body to send or to read.
      request.abort();
      throw error;
    } finally {
      this.#inFlight.delete(request);
    }
  }
}
