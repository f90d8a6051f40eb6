// What changing configs has in common, whether they are a topic's, a group's or a broker's.
import { isDeepStrictEqual } from 'node:util';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { excerpt } from '../system/format.ts';
import type { Domain } from './topic-config-types.ts';

/** The most that a string in a reply can hold. Appending could otherwise pass it. */
const MAX_VALUE_LENGTH = 32_767;

/** The configs that a resource sets itself, by name, each in its normal form. */
export type ConfigOverrides = Readonly<Record<string, string>>;

/** Returns all the configs that a resource is to have, checked, or throws a KafkaError. */
export type ConfigEdit = (current: ConfigOverrides) => ConfigOverrides;

export type NamedValues = Iterable<{ name: string; value: string | null }>;

export interface ConfigDefinition {
  readonly domain: Domain;
  /** Null for a config that is listed only where it is set. */
  readonly defaultValue: string | null;
  /** The name under which a Kafka broker reports the default, if it does. */
  readonly brokerName: string | undefined;
}

export type ConfigTable = ReadonlyMap<string, ConfigDefinition>;

/** Returns the configs in their normal form, or throws INVALID_CONFIG. `kind` completes "Unknown … config". */
export function normalizeConfigs(table: ConfigTable, kind: string, configs: NamedValues): Record<string, string> {
  const overrides: Record<string, string> = {};
  for (const { name, value } of configs) {
    const domain = table.get(name)?.domain;
    if (!domain) throw invalidConfig(`Unknown ${kind} config ${excerpt(name)}.`);
    const normal = value === null ? undefined : domain.normalize(value.trim());
    if (normal === undefined) throw invalidConfig(`${name} must be ${domain.expected}, not ${excerpt(value)}.`);
    if (normal.length > MAX_VALUE_LENGTH)
      throw invalidConfig(`${name} may have at most ${MAX_VALUE_LENGTH} characters.`);
    overrides[name] = normal;
  }
  return overrides;
}

export function invalidConfig(message: string): KafkaError {
  return new KafkaError(ErrorCode.INVALID_CONFIG, message);
}

interface Stored {
  /** From the catalog, and it brings memory up to date: that may lack another gateway's edit, or one that was in doubt. */
  read(): Promise<ConfigOverrides>;
  /** Returns false, having written nothing, if what is stored is no longer `expected`. */
  write(configs: ConfigOverrides, expected: ConfigOverrides): Promise<boolean>;
}

/**
 * Runs each resource's edits one after another, so that none is lost to another. A connection waits for its reply, so
 * no more edits queue for a resource than there are connections.
 */
export class EditQueue {
  readonly #last = new Map<string, Promise<void>>();

  /** An edit that changes nothing writes nothing: some tools set the same configs again every few seconds. */
  run(key: string, edit: ConfigEdit, stored: Stored): Promise<void> {
    async function apply(): Promise<void> {
      // It goes round again only when another gateway's edit has got through.
      for (;;) {
        const current = await stored.read();
        const next = edit(current);
        if (isDeepStrictEqual(next, current) || (await stored.write(next, current))) return;
      }
    }
    const done: Promise<void> = (this.#last.get(key)?.then(apply, apply) ?? apply()).finally(() => {
      if (this.#last.get(key) === done) this.#last.delete(key);
    });
    this.#last.set(key, done);
    return done;
  }
}
