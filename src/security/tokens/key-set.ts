// The identity provider's public keys. The library's own fetcher bounds neither an answer's size nor how often it retries.
import { createReadStream } from 'node:fs';
import { createLocalJWKSet, type JSONWebKeySet, type JWTVerifyGetKey } from 'jose';
import type { Logger } from 'pino';
import type { Clock } from '../../system/clock.ts';
import { messageOf, systemCode, VarveError } from '../../system/errors.ts';

const MAX_BYTES = 1024 * 1024;
const TIMEOUT_MS = 5000;
/** However many tokens name unknown keys, and however often a reading fails. */
export const MIN_INTERVAL_MS = 5000;
export const FRESH_MS = 5 * 60_000;
/** While the provider is away, its last keys serve for this long. */
export const USABLE_MS = 60 * 60_000;

async function open(location: string): Promise<AsyncIterable<Uint8Array> | []> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  if (!/^https?:/i.test(location)) {
    return createReadStream(location.startsWith('file:') ? new URL(location) : location, { signal });
  }
  const response = await fetch(location, { signal, redirect: 'manual', headers: { accept: 'application/json' } });
  if (response.status === 200) return response.body ?? [];
  await response.body?.cancel();
  throw new Error(`the answer has the status ${response.status}`);
}

interface Keys {
  find: JWTVerifyGetKey;
  ids: Set<unknown>;
}

async function read(location: string): Promise<Keys> {
  const chunks = [];
  let sizeBytes = 0;
  for await (const chunk of await open(location)) {
    if ((sizeBytes += chunk.length) > MAX_BYTES) throw new Error('it is larger than 1 MiB');
    chunks.push(chunk);
  }
  try {
    const set = JSON.parse(Buffer.concat(chunks).toString()) as JSONWebKeySet;
    return { find: createLocalJWKSet(set), ids: new Set(set.keys.map(({ kid }) => kid)) };
  } catch {
    // The parser's message would quote the file, which may be a private key.
    throw new Error('it is not a JSON Web Key Set');
  }
}

export class KeySet {
  readonly #location: string;
  readonly #clock: Clock;
  readonly #logger: Logger;
  #keys: Keys | undefined;
  #readAtMs = -Infinity;
  #triedAtMs = -Infinity;
  #hasFailed = false;
  #reading: Promise<void> | undefined;

  constructor(location: string, { clock, logger }: { clock: Clock; logger: Logger }) {
    this.#location = location;
    this.#clock = clock;
    this.#logger = logger;
  }

  /** Fails as `usage`. */
  async load(): Promise<void> {
    try {
      this.#keys = await read(this.#location);
      this.#readAtMs = this.#clock.now();
      this.#hasFailed = false;
    } catch (error) {
      this.#hasFailed = true;
      const reason = systemCode((error as Error).cause) ?? messageOf(error);
      throw new VarveError('usage', `Cannot read the keys at --oauth-jwks (${reason}).`);
    }
  }

  /** The keys for a token that names `keyId`. Fails as `unavailable` if there is no telling whether it is one of them. */
  async for(keyId: unknown): Promise<JWTVerifyGetKey> {
    const isKnown = (): boolean => keyId === undefined || this.#keys?.ids.has(keyId) === true;
    const ageMs = (): number => this.#clock.now() - this.#readAtMs;
    const reading = !isKnown() || ageMs() >= FRESH_MS ? this.#refresh() : undefined;
    // A provider that has stopped answering holds up only those who need it.
    if (!this.#hasFailed || !isKnown() || ageMs() >= USABLE_MS) await reading;
    if (this.#keys && ageMs() < USABLE_MS && (isKnown() || !this.#hasFailed)) return this.#keys.find;
    throw new VarveError('unavailable', 'The keys that sign tokens cannot be read. Try again.');
  }

  #refresh(): Promise<void> | undefined {
    if (this.#reading || this.#clock.now() - this.#triedAtMs < MIN_INTERVAL_MS) return this.#reading;
    this.#triedAtMs = this.#clock.now();
    return (this.#reading = this.load()
      .catch((error) => this.#logger.warn(messageOf(error)))
      .finally(() => (this.#reading = undefined)));
  }
}
