import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { Usage } from '../../catalog/rows.ts';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { NamespaceMeter } from '../../storage/appender.ts';
import type { Generation } from '../../storage/tail.ts';
import { BackgroundTask } from '../../system/background-task.ts';
import type { Cancel, Clock } from '../../system/clock.ts';
import { formatSize } from '../../system/format.ts';
import type { Namespaces } from './namespaces.ts';
import type { Settings } from './settings.ts';

/** How often the sealed bytes of the namespaces with a limit are read, to learn of deletions and other gateways' seals. */
const POLL_MS = 1000;

interface Parts {
  catalog: Pick<Catalog, 'namespaceUsage'>;
  namespaces: Namespaces;
  clock: Clock;
  logger: Logger;
}

/** A namespace's part of one generation of the tail. */
interface Share {
  sizeBytes: number;
  readonly sinceMs: number;
}

/** Counts each namespace's bytes: those that the catalog has as sealed, and those in this broker's tail. */
export class Meter implements NamespaceMeter {
  readonly #parts: Parts;
  readonly #tallies = new Map<string, { sealedBytes: number; unsealedBytes: number }>();
  readonly #shares = new WeakMap<Generation, Map<string, Share>>();
  /** A namespace gets new settings with each change, and its usage is then read at once. */
  readonly #polled = new WeakSet<Settings>();
  readonly #polling: BackgroundTask;
  #sealing: Generation | undefined;
  #cancelTimer: Cancel | undefined;

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#polling = new BackgroundTask('Reading the usage of namespaces', () => this.#poll(), parts);
  }

  refusal(name: string): KafkaError | undefined {
    const maxBytes = this.#parts.namespaces.all.get(name)?.settings.maxBytes;
    if (maxBytes === undefined || this.#sizeOf(name) < maxBytes) return undefined;
    const problem = `The namespace ${name} has reached its limit of ${formatSize(maxBytes)}.`;
    const cure = `Delete records or topics, or have an administrator run "varve namespaces set ${name} --max-size …".`;
    return new KafkaError(ErrorCode.POLICY_VIOLATION, `${problem} ${cure}`);
  }

  add(name: string, generation: Generation, sizeBytes: number): number {
    let shares = this.#shares.get(generation);
    if (!shares) this.#shares.set(generation, (shares = new Map<string, Share>()));
    let share = shares.get(name);
    if (!share) shares.set(name, (share = { sizeBytes: 0, sinceMs: this.#parts.clock.now() }));
    share.sizeBytes += sizeBytes;
    this.#tallyOf(name).unsealedBytes += sizeBytes;
    const settings = this.#parts.namespaces.all.get(name)?.settings;
    return share.sizeBytes >= (settings?.offloadBytes ?? Infinity)
      ? 0
      : share.sinceMs + (settings?.offloadMs ?? Infinity);
  }

  onSealing(generation: Generation): void {
    this.#sealing = generation;
  }

  onSealed(generation: Generation): void {
    this.#sealing = undefined;
    for (const [name, { sizeBytes }] of this.#shares.get(generation) ?? []) {
      const tally = this.#tallyOf(name);
      tally.unsealedBytes -= sizeBytes;
      tally.sealedBytes += sizeBytes;
    }
  }

  /** Reads these namespaces' usage from the catalog, and adds what this broker has not sealed. */
  async read(names: string[]): Promise<Usage[]> {
    const usages = await this.#parts.catalog.namespaceUsage(names);
    const sealing = this.#sealing && this.#shares.get(this.#sealing);
    return usages.map((usage, index) => {
      const name = names[index]!;
      const tally = this.#tallyOf(name);
      // A seal that is under way may be in the catalog's figure already. Counting it twice would refuse too early.
      const doubtfulBytes = sealing?.get(name)?.sizeBytes ?? 0;
      tally.sealedBytes = Math.max(usage.sizeBytes - doubtfulBytes, Math.min(tally.sealedBytes, usage.sizeBytes));
      return { ...usage, sizeBytes: this.#sizeOf(name) };
    });
  }

  /** Puts new limits in force. It polls from then on, for as long as there are some. */
  async refresh(isPoll = false): Promise<void> {
    const { namespaces, clock } = this.#parts;
    for (const [name, { unsealedBytes }] of this.#tallies) {
      if (unsealedBytes === 0 && !namespaces.all.has(name)) this.#tallies.delete(name);
    }
    const limited = [...namespaces.all.values()].filter(({ settings }) => settings.maxBytes !== undefined);
    const due = limited.filter((namespace) => isPoll || !this.#polled.has(namespace.settings));
    if (limited.length === 0 || this.#polling.isStopped) return;
    this.#cancelTimer ??= clock.after(POLL_MS, () => {
      this.#cancelTimer = undefined;
      this.#polling.wake();
    });
    const settings = due.map((namespace) => namespace.settings);
    await this.read(due.map(({ name }) => name));
    for (const each of settings) this.#polled.add(each);
  }

  stop(): Promise<void> {
    this.#cancelTimer?.();
    return this.#polling.stop();
  }

  async #poll(): Promise<boolean> {
    await this.refresh(true);
    return false;
  }

  #sizeOf(name: string): number {
    const { sealedBytes, unsealedBytes } = this.#tallyOf(name);
    return sealedBytes + unsealedBytes;
  }

  #tallyOf(name: string): { sealedBytes: number; unsealedBytes: number } {
    let tally = this.#tallies.get(name);
    if (!tally) this.#tallies.set(name, (tally = { sealedBytes: 0, unsealedBytes: 0 }));
    return tally;
  }
}
