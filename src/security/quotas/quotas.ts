import { createHash } from 'node:crypto';
import type { Clock } from '../../system/clock.ts';
import type { Entries, Entry } from '../registry.ts';
import { Accounts, type Account } from './accounts.ts';
import { entityKey, Quota, type Entity } from './entity.ts';
import { WorkTimer } from './work-timer.ts';

/** A longer account name is hashed, so that a client id cannot choose how much memory it takes. */
const MAX_KEY_LENGTH = 120;

/** The quota that applies to one client. */
export interface Limit {
  readonly perSecond: number;
  /** As of now. It is not to be kept, because an account without debt can be dropped. */
  account(): Account;
}

export type Limits = Partial<Record<Quota, Limit>>;

/** In Kafka's order of precedence. */
function entitiesOf(user: string, clientId: string): Entity[] {
  return [user, null, undefined].flatMap((user) =>
    [clientId, null, undefined].map((clientId) => ({ user, 'client-id': clientId })),
  );
}

/** Kafka's client quotas. They are set for a whole cluster, and each gateway counts for itself. */
export class Quotas {
  /** Whether any quota is set. */
  isOn = false;
  /** Changes whenever a quota does. */
  generation = 0;
  readonly entries: Entries;
  readonly clock: Clock;
  readonly workTimer = new WorkTimer();
  /** Called when a quota changes. Only connections that are held back are in it. */
  readonly watchers = new Set<() => void>();
  /** Clients choose their ids and can have many addresses, so these accounts are kept from crowding out the others. */
  readonly #chosen = new Accounts();
  readonly #named = new Accounts();

  constructor(entries: Entries, clock: Clock) {
    this.entries = entries;
    this.clock = clock;
    entries.watch((name, entry) => this.#take(name, entry));
  }

  /** Those who share the parts that the winning entity names, by a default or not, share an account. */
  limitsOf(user: string, clientId: string): Limits {
    return this.#resolve(entitiesOf(user, clientId), { user, 'client-id': clientId });
  }

  limitOfAddress(ip: string): Limit | undefined {
    return this.#resolve([{ ip }, { ip: null }], { ip })[Quota.connection];
  }

  #resolve(entities: Entity[], client: Entity): Limits {
    const limits: Limits = {};
    for (const entity of entities) {
      const name = entityKey(entity);
      for (const [quota, value] of Object.entries(this.entries.all.get(name) ?? {})) {
        const perSecond = Number(value);
        const accounts = entity['client-id'] === null || entity.ip === null ? this.#chosen : this.#named;
        const crowd = `${quota} ${name}`;
        const sharers = `${quota} ${JSON.stringify(client, namedTypes(entity))}`;
        const key = sharers.length > MAX_KEY_LENGTH ? createHash('sha256').update(sharers).digest('base64') : sharers;
        limits[quota as Quota] ??= { perSecond, account: () => accounts.open(key, crowd, perSecond, this.clock.now()) };
      }
    }
    return limits;
  }

  #take(name: string, entry: Entry | undefined): void {
    this.isOn = this.entries.all.size > 0;
    this.generation++;
    for (const quota of Object.values(Quota)) {
      if (entry?.[quota] !== undefined) continue;
      for (const accounts of [this.#chosen, this.#named]) accounts.forgetCrowd(`${quota} ${name}`);
    }
    for (const watcher of [...this.watchers]) watcher();
  }
}

function namedTypes(entity: Entity): string[] {
  return Object.entries(entity).flatMap(([type, name]) => (name === undefined ? [] : type));
}
