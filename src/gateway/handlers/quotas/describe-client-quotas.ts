import { ErrorCode, KafkaError, refusal } from '../../../protocol/errors.ts';
import {
  DescribeClientQuotas,
  type DescribeClientQuotasRequestComponents as Component,
} from '../../../protocol/generated/messages.ts';
import {
  invalid,
  isEntityType,
  normalIp,
  parseEntityKey,
  type Entity,
  type EntityType,
} from '../../../security/quotas/entity.ts';
import { excerpt } from '../../../system/format.ts';
import { defineHandler } from '../../handler.ts';
import { whyOf } from '../../refusals.ts';

const Match = { exact: 0, default: 1, any: 2 } as const;

/** Returns the name that each type must have, where undefined is any name or the default. */
function checkFilter(components: Component[]): Map<EntityType, string | null | undefined> {
  const filter = new Map<EntityType, string | null | undefined>();
  for (const { entityType, matchType, match } of components) {
    if (entityType === '') throw invalid('An entity type cannot be empty.');
    if (!isEntityType(entityType)) {
      throw new KafkaError(ErrorCode.UNSUPPORTED_VERSION, `No quota is for the type ${excerpt(entityType)}.`);
    }
    if (filter.has(entityType)) throw invalid(`The filter has the type ${entityType} twice.`);
    if (matchType < Match.exact || matchType > Match.any) throw invalid(`Unknown match type ${matchType}.`);
    if ((matchType === Match.exact) === (match === null)) throw invalid('An exact match, and no other, takes a name.');
    const name = entityType === 'ip' && match !== null ? (normalIp(match) ?? match) : match;
    filter.set(entityType, matchType === Match.any ? undefined : name);
  }
  if (filter.has('ip') && filter.size > 1) throw invalid('A filter cannot combine an ip with a user or a client-id.');
  return filter;
}

function matches(entity: Entity, filter: ReturnType<typeof checkFilter>, isStrict: boolean): boolean {
  if (isStrict && Object.keys(entity).length !== filter.size) return false;
  return [...filter].every(([type, name]) => (name === undefined ? type in entity : entity[type] === name));
}

export const describeClientQuotas = defineHandler(DescribeClientQuotas, [0, 1], (request, { security }) => {
  try {
    const filter = checkFilter(request.components);
    const entries = [...security.quotas.entries.all].flatMap(([name, quotas]) => {
      const entity = parseEntityKey(name);
      if (!matches(entity, filter, request.strict)) return [];
      return {
        entity: Object.entries(entity).map(([entityType, entityName]) => ({ entityType, entityName })),
        values: Object.entries(quotas).map(([key, value]) => ({ key, value: Number(value) })),
      };
    });
    return { entries };
  } catch (error) {
    return { ...whyOf(refusal(error)), entries: null };
  }
});
