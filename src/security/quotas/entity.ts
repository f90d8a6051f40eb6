// Whom a quota is for, and which quotas each may have.
import { isIP } from 'node:net';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import { excerpt } from '../../system/format.ts';
import { normalHost } from '../acls/hosts.ts';

const ENTITY_TYPES = ['user', 'client-id', 'ip'] as const;
export type EntityType = (typeof ENTITY_TYPES)[number];

/** A null name stands for the default. */
export type Entity = Partial<Record<EntityType, string | null>>;

export const Quota = {
  produce: 'producer_byte_rate',
  fetch: 'consumer_byte_rate',
  time: 'request_percentage',
  mutation: 'controller_mutation_rate',
  connection: 'connection_creation_rate',
} as const;
export type Quota = (typeof Quota)[keyof typeof Quota];

/** The entity's name in the registry must fit in an index of the catalog. */
const MAX_NAME_BYTES = 1024;
/** How far from a whole number Kafka lets a count be. */
const EPSILON = 1e-6;

/** The largest value of each quota that counts whole things. */
const MAX_COUNTS: Partial<Record<Quota, number>> = {
  [Quota.produce]: 2 ** 63,
  [Quota.fetch]: 2 ** 63,
  [Quota.connection]: 2 ** 31 - 1,
};

export function invalid(message: string): KafkaError {
  return new KafkaError(ErrorCode.INVALID_REQUEST, message);
}

export function isEntityType(type: string): type is EntityType {
  return ENTITY_TYPES.includes(type as EntityType);
}

/** An entity's name in the registry. */
export function entityKey(entity: Entity): string {
  return JSON.stringify(entity, [...ENTITY_TYPES]);
}

export function parseEntityKey(key: string): Entity {
  return JSON.parse(key) as Entity;
}

/** The one spelling of an IP address, or nothing for any other text. */
export function normalIp(text: string): string | undefined {
  const bare = text.replace(/^\[(.*)\]$/, '$1').replace(/%.*/, '');
  return isIP(bare) === 0 ? undefined : normalHost(bare);
}

export function checkEntity(parts: ReadonlyMap<string, string | null>): Entity {
  if (parts.size === 0) throw invalid('A quota needs a user, a client-id or an ip.');
  const entity: Entity = {};
  for (const [type, name] of parts) {
    if (!isEntityType(type)) throw invalid(`A quota is for a user, a client-id or an ip, not for ${excerpt(type)}.`);
    if (name === '') throw invalid(`The ${type} of a quota cannot be empty.`);
    if (Buffer.byteLength(JSON.stringify(name)) - 2 > MAX_NAME_BYTES) {
      throw invalid(`The ${type} of a quota may have at most ${MAX_NAME_BYTES} bytes.`);
    }
    entity[type] = name;
  }
  if (entity.ip !== undefined && parts.size > 1) throw invalid('An ip cannot be combined with a user or a client-id.');
  if (typeof entity.ip === 'string') {
    const ip = normalIp(entity.ip);
    if (ip === undefined) throw invalid(`${excerpt(entity.ip)} is not an IP address.`);
    entity.ip = ip;
  }
  return entity;
}

export function checkQuota(entity: Entity, key: string, value: number): void {
  const isForIp = entity.ip !== undefined;
  const allowed: string[] = Object.values(Quota).filter((quota) => (quota === Quota.connection) === isForIp);
  if (!allowed.includes(key))
    throw invalid(`${excerpt(key)} is no quota of this entity. It has ${allowed.join(', ')}.`);
  if (!(value > 0 && Number.isFinite(value))) throw invalid(`${key} must be a finite number above 0.`);
  const max = MAX_COUNTS[key as Quota];
  if (max !== undefined && (value > max || Math.abs(value - Math.round(value)) > EPSILON)) {
    throw invalid(`${key} must be a whole number, and at most ${max}.`);
  }
}
