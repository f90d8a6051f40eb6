// Rewinding and deleting a group. Its coordinator has the last word on whether it is empty.
import { ErrorCode } from '../../protocol/errors.ts';
import { DeleteGroups, OffsetCommit } from '../../protocol/generated/messages.ts';
import { Operation, ResourceType } from '../../security/access.ts';
import { BATCH_SIZE } from '../../system/batches.ts';
import { VarveError } from '../../system/errors.ts';
import { excerpt, formatCount } from '../../system/format.ts';
import { groupBy } from '../../system/group-by.ts';
import { Denied } from '../permission.ts';
import type { RouteCall } from '../route.ts';
import { atCoordinator, noSuchGroup, readGroup, type StoredGroup } from './coordinators.ts';
import { placesHeld } from './describe-groups.ts';
import { topicNamed } from './describe-topic.ts';
import { checkOutcome, Gateways } from './gateways.ts';
import { allOf, EARLIEST, LATEST, offsetsAt, placesOf, type Place } from './leaders.ts';
import type { RewindReply, RewindRequest } from './replies.ts';
import { seenBy } from './visibility.ts';

const STOP_MEMBERS = 'Stop its consumers, wait until "varve groups describe" shows it as Empty, and try again.';

type Move = RewindReply['moves'][number];

async function choosePlaces(
  call: RouteCall,
  gateways: Gateways,
  group: StoredGroup | undefined,
  { topics: names, partitions }: RewindRequest,
): Promise<Place[]> {
  const wanted = partitions && new Set(partitions);
  const isWanted = ({ partition }: Place): boolean => wanted?.has(partition) ?? true;
  if (!names) return (await placesHeld(gateways, group!)).filter(isWanted);
  const topics = await Promise.all([...new Set(names)].sort().map((name) => topicNamed(call.services, name)));
  for (const { name, partitionCount } of topics) {
    const beyond = partitions?.find((partition) => partition >= partitionCount);
    if (beyond === undefined) continue;
    throw new VarveError('usage', `The topic ${name} has no partition ${beyond}. Its last is ${partitionCount - 1}.`);
  }
  return topics.flatMap((topic) => placesOf(topic).filter(isWanted));
}

async function planMoves(
  gateways: Gateways,
  places: Place[],
  to: RewindRequest['to'],
  group?: StoredGroup,
): Promise<Move[]> {
  const find = async (timestamp: number): Promise<number[]> => allOf(await offsetsAt(gateways, places, timestamp));
  const isTime = typeof to === 'object' && 'timeMs' in to;
  const firsts = to === 'latest' ? [] : await find(isTime ? to.timeMs : EARLIEST);
  const ends = await find(LATEST);
  const lowest = typeof to === 'object' && 'offset' in to ? to.offset : 0;
  return places.map(({ topic: { name }, partition }, at) => {
    const [first = -1, end] = [firsts[at], ends[at]!];
    // An offset outside the log would leave the consumer to its own auto.offset.reset.
    const offset = first < 0 ? end : Math.min(Math.max(first, lowest), end);
    return {
      topic: name,
      partition,
      from: group?.offsets.get(name)?.get(partition) ?? null,
      to: offset,
      lag: end - offset,
    };
  });
}

async function commit(gateways: Gateways, groupId: string, moves: Move[]): Promise<void> {
  for (let done = 0; done < moves.length; done += BATCH_SIZE) {
    const topics = Array.from(
      groupBy(moves.slice(done, done + BATCH_SIZE), ({ topic }) => topic),
      ([name, some]) => ({
        name,
        partitions: some.map(({ partition, to }) => ({ partitionIndex: partition, committedOffset: BigInt(to) })),
      }),
    );
    const doing = done === 0 ? 'rewind the group' : `rewind more than the first ${formatCount(done, 'partition')}`;
    await atCoordinator(gateways, groupId, async (ask) => {
      const reply = await ask(OffsetCommit, 9, { groupId, generationIdOrMemberEpoch: -1, topics });
      for (const { errorCode } of reply.topics.flatMap(({ partitions }) => partitions)) {
        const errorMessage =
          errorCode === ErrorCode.UNKNOWN_MEMBER_ID ? `A member has joined it. ${STOP_MEMBERS}` : null;
        checkOutcome({ errorCode, errorMessage }, doing);
      }
    });
  }
}

/** With topics named, the group need not exist yet: that sets where its first consumer starts. */
export function rewindGroup(call: RouteCall, id: string, request: RewindRequest): Promise<RewindReply> {
  const { caller, services } = call;
  const { to, dryRun = false } = request;
  return Gateways.use(services.kafka, async (gateways) => {
    const group = await readGroup(gateways, id, seenBy(call, 'topic'));
    if (!group && !request.topics) throw noSuchGroup(id);
    if (group?.members.length && !dryRun) {
      const members = formatCount(group.members.length, 'member');
      throw new VarveError('usage', `The group has ${members}, whose commits would undo a rewind. ${STOP_MEMBERS}`);
    }
    const places = await choosePlaces(call, gateways, group, request);
    if (places.length === 0)
      throw new VarveError('usage', 'The group has no offsets there. Name the topics to rewind it in.');
    for (const name of new Set(places.map(({ topic }) => topic.name))) {
      if (!caller.may(Operation.read, ResourceType.topic, name)) throw new Denied(caller, `Read on the topic ${name}`);
    }
    const moves = await planMoves(gateways, places, to, group);
    if (!dryRun) {
      await commit(gateways, id, moves);
      services.logger.info(
        { by: caller.principal, to, partitions: moves.length },
        `The group ${excerpt(id)} was rewound`,
      );
    }
    return { id, dryRun, isNew: !group, memberCount: group?.members.length ?? 0, moves };
  });
}

export async function deleteGroup({ services, caller }: RouteCall, id: string): Promise<{ id: string }> {
  await Gateways.use(services.kafka, (gateways) =>
    atCoordinator(gateways, id, async (ask) => {
      const { errorCode } = (await ask(DeleteGroups, 2, { groupsNames: [id] })).results[0]!;
      if (errorCode === ErrorCode.GROUP_ID_NOT_FOUND) throw noSuchGroup(id);
      const errorMessage = errorCode === ErrorCode.NON_EMPTY_GROUP ? `It has members. ${STOP_MEMBERS}` : null;
      checkOutcome({ errorCode, errorMessage }, 'delete the group');
    }),
  );
  services.logger.info({ by: caller.principal }, `The group ${excerpt(id)} was deleted`);
  return { id };
}
