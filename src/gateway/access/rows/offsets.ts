import { ErrorCode } from '../../../protocol/errors.ts';
import * as api from '../../../protocol/generated/messages.ts';
import { Operation, ResourceType } from '../../../security/access.ts';
import { failedTopic } from '../../handlers/groups/offset-fetch.ts';
import * as refuse from '../../refusals.ts';
import type { Gate, Verdict } from '../gate.ts';
import { byParts, edited, row, whole, type Row, type Rule } from '../row.ts';
import { readsGroup } from './groups.ts';

type Judge = (topic: { name: string; topicId?: string }, gate: Gate) => Verdict | Promise<Verdict>;

function onTopics(operation: Operation, firstWithIds = Infinity): Judge {
  return ({ name, topicId }, gate) =>
    gate.call.version >= firstWithIds
      ? gate.onTopicId(operation, topicId!, ErrorCode.COORDINATOR_NOT_AVAILABLE)
      : gate.onTopic(operation, name);
}

const describesTopic = onTopics(Operation.describe, 10);

type Query = Pick<api.OffsetFetchRequestGroups, 'groupId'> & { topics: Parameters<typeof failedTopic>[0][] | null };
type Offsets = api.OffsetFetchResponseGroupsInput;

/** What is allowed of one group's query, and how to complete the answer to that. */
async function screenQuery<Asked extends Query>(
  query: Asked,
  gate: Gate,
): Promise<{ allowed?: Asked; complete: (answer?: Offsets) => Offsets }> {
  const { groupId, topics } = query;
  const why = gate.on(ResourceType.group, Operation.describe, groupId);
  // Before v2 only a partition can carry an error.
  if (why && gate.call.version >= 2) return { complete: () => ({ groupId, ...why }) };
  if (why) return { complete: () => ({ topics: topics?.map((topic) => failedTopic(topic, why.errorCode)) }) };
  const verdicts = await Promise.all((topics ?? []).map(async (topic) => describesTopic(topic, gate)));
  const refused = (topics ?? []).flatMap((topic, at) =>
    verdicts[at] ? failedTopic(topic, verdicts[at].errorCode) : [],
  );
  return {
    allowed: { ...query, topics: topics && topics.filter((_, at) => !verdicts[at]) },
    complete(answer = {}) {
      if (answer.errorCode) return answer;
      const found = answer.topics ?? [];
      return { ...answer, topics: topics ? [...found, ...refused] : found.filter(({ name }) => gate.sees(name!)) };
    },
  };
}

const offsetFetch: Rule<api.OffsetFetchRequest, api.OffsetFetchResponseInput> = async (request, gate, next) => {
  if (gate.call.version < 8) {
    const { allowed, complete } = await screenQuery(request, gate);
    return complete(allowed && (await next(allowed))!);
  }
  const screened = await Promise.all(request.groups.map((group) => screenQuery(group, gate)));
  const reply = await next({ ...request, groups: screened.flatMap(({ allowed }) => allowed ?? []) });
  // The handler answers for the groups in the order of the request.
  let position = 0;
  return { groups: screened.map(({ allowed, complete }) => complete(allowed && reply!.groups![position++])) };
};

export const OFFSET_ROWS: readonly Row[] = [
  row(api.OffsetFetch, offsetFetch),
  row(
    api.OffsetCommit,
    whole(
      readsGroup,
      refuse.eachPartition,
      byParts({ lists: ['topics', 'topics'], judge: onTopics(Operation.read, 10), refuse: refuse.eachPartition }),
    ),
  ),
  row(
    api.TxnOffsetCommit,
    whole(
      (request, gate) =>
        gate.on(ResourceType.transactionalId, Operation.write, request.transactionalId) ?? readsGroup(request, gate),
      refuse.eachPartition,
      byParts({ lists: ['topics', 'topics'], judge: onTopics(Operation.read, 6), refuse: refuse.eachPartition }),
    ),
  ),
  row(
    api.OffsetDelete,
    whole(
      ({ groupId }, gate) => gate.on(ResourceType.group, Operation.delete, groupId),
      refuse.outright,
      // An error for the group stands alone.
      edited(
        ({ errorCode }) => (errorCode ? { topics: [] } : {}),
        byParts({
          lists: ['topics', 'topics'],
          judge: onTopics(Operation.read),
          refuse: refuse.eachPartition,
          isAlwaysPassed: true,
        }),
      ),
    ),
  ),
];
