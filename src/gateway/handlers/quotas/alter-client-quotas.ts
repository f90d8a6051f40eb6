import { AlterClientQuotas, type AlterClientQuotasRequestEntries } from '../../../protocol/generated/messages.ts';
import { checkEntity, checkQuota, entityKey, invalid } from '../../../security/quotas/entity.ts';
import type { Entries } from '../../../security/registry.ts';
import { excerpt } from '../../../system/format.ts';
import { defineHandler } from '../../handler.ts';
import { forEachDistinct, refused, type Outcome } from '../outcome.ts';

/** Each gateway holds them all in memory. */
const MAX_ENTITIES = 100_000;
const MAX_ENTITIES_PER_REQUEST = 10_000;

type Parts = Map<string, string | null>;
type Op = AlterClientQuotasRequestEntries['ops'][number];

/** An entity's changes are made together or not at all. */
async function alter(parts: Parts, ops: Op[], validateOnly: boolean, entries: Entries): Promise<Outcome> {
  const entity = checkEntity(parts);
  const keys = new Set<string>();
  for (const { key, value, remove } of ops) {
    if (keys.has(key)) throw invalid(`The request changes ${excerpt(key)} of this entity twice.`);
    keys.add(key);
    if (!remove) checkQuota(entity, key, value);
  }
  const name = entityKey(entity);
  const set = ops.filter(({ remove }) => !remove).map(({ key, value }) => [key, String(value)] as const);
  if (set.length > 0 && entries.all.size >= MAX_ENTITIES && !entries.all.has(name)) {
    throw invalid(`At most ${MAX_ENTITIES} entities can have quotas.`);
  }
  if (!validateOnly) {
    await entries.alter(name, (current) =>
      Object.fromEntries([...Object.entries(current).filter(([key]) => !keys.has(key)), ...set]),
    );
  }
  return { errorMessage: null };
}

function refusalOf(isRepeated: boolean, entityCount: number): Outcome | undefined {
  if (isRepeated) return refused(invalid('The request names this entity twice.'));
  if (entityCount <= MAX_ENTITIES_PER_REQUEST) return undefined;
  return refused(invalid(`A request may name at most ${MAX_ENTITIES_PER_REQUEST} entities.`));
}

export const alterClientQuotas = defineHandler(AlterClientQuotas, [0, 1], async (request, { security }) => {
  // As in Kafka, only the last name of a repeated type counts.
  const asked = request.entries.map(({ entity, ops }) => ({
    parts: new Map(entity.map(({ entityType, entityName }) => [entityType, entityName])),
    ops,
  }));
  const entries = await forEachDistinct(
    asked,
    ({ parts }) => JSON.stringify([...parts].sort()),
    async ({ parts, ops }, isRepeated) => ({
      entity: Array.from(parts, ([entityType, entityName]) => ({ entityType, entityName })),
      ...(refusalOf(isRepeated, asked.length) ??
        (await alter(parts, ops, request.validateOnly, security.quotas.entries).catch(refused))),
    }),
  );
  return { entries };
});
