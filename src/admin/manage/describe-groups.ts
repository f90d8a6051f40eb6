// Groups with their members and lag.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { hasPartition } from '../../storage/topics.ts';
import { mapInBatches } from '../../system/batches.ts';
import type { RouteCall } from '../route.ts';
import { allGroupIds, noSuchGroup, readGroup, type StoredGroup } from './coordinators.ts';
import type { Page } from './describe-topic.ts';
import { Gateways } from './gateways.ts';
import { LATEST, offsetsAt, sumOf, type Place } from './leaders.ts';
import type { Listing } from './list-topics.ts';
import type { GroupOffset, GroupReply, GroupsReply, GroupSummary } from './replies.ts';
import { seenBy } from './visibility.ts';

/** How many groups of a page are read at once, and share their requests for the partitions' ends. */
const GROUPS_AT_ONCE = 25;

export type HeldPlace = Place & Pick<GroupOffset, 'offset' | 'memberId'>;

/** The partitions that exist and that the group has an offset or a member for, in order. */
export async function placesHeld({ services }: Gateways, { members, offsets }: StoredGroup): Promise<HeldPlace[]> {
  const owners = new Map<string, Map<number, string>>();
  for (const { id, assignment } of members) {
    for (const { topic, partitions } of assignment) {
      if (!owners.has(topic)) owners.set(topic, new Map());
      for (const partition of partitions) owners.get(topic)!.set(partition, id);
    }
  }
  const names = [...new Set([...offsets.keys(), ...owners.keys()])].sort();
  const byTopic = await mapInBatches(names, async (name) => {
    const topic = await services.topics.byName(name);
    const [committed, owned] = [offsets.get(name), owners.get(name)];
    const partitions = [...new Set([...(committed?.keys() ?? []), ...(owned?.keys() ?? [])])].sort((a, b) => a - b);
    const places = partitions.flatMap((partition) => (hasPartition(topic, partition) ? { topic, partition } : []));
    const held = (place: Place): HeldPlace => ({
      ...place,
      offset: committed?.get(place.partition) ?? null,
      memberId: owned?.get(place.partition) ?? null,
    });
    return { places: places.map(held) };
  });
  return byTopic.flatMap(({ places }) => places);
}

/** The offsets of each group. A partition that several of them read is asked about once. */
async function withLag(gateways: Gateways, groups: StoredGroup[]): Promise<GroupOffset[][]> {
  const held = await Promise.all(groups.map((group) => placesHeld(gateways, group)));
  const distinct: Place[] = [];
  const known = new Map<string, number>();
  const positions = await mapInBatches(held.flat(), (place) => {
    const key = `${place.topic.name} ${place.partition}`;
    if (!known.has(key)) known.set(key, distinct.push(place) - 1);
    return Promise.resolve(known.get(key)!);
  });
  const { values: ends } = await offsetsAt(gateways, distinct, LATEST);
  let at = 0;
  return held.map((places) =>
    places.map(({ topic, partition, offset, memberId }) => {
      const endOffset = ends[positions[at++]!] ?? null;
      const lag = offset === null || endOffset === null ? null : Math.max(endOffset - offset, 0);
      return { topic: topic.name, partition, offset, endOffset, lag, memberId };
    }),
  );
}

function summarize(id: string, { type, state, members }: StoredGroup, offsets: GroupOffset[]): GroupSummary {
  const lags = offsets.filter(({ offset }) => offset !== null).map(({ lag }) => lag);
  const lag = lags.length === 0 ? null : sumOf(lags);
  return { id, type, state, memberCount: members.length, partitionCount: offsets.length, lag };
}

/** The first `count` in order, without sorting them all. */
function firstOf(ids: string[], count: number): string[] {
  let first: string[] = [];
  let last: string | undefined;
  const trim = (): string[] => [...new Set(first)].sort().slice(0, count);
  for (const id of ids) {
    if (last !== undefined && id >= last) continue;
    if (first.push(id) >= 2 * count) last = (first = trim())[count - 1];
  }
  return trim();
}

export function listGroups(call: RouteCall, { search, prefix, after, limit }: Listing): Promise<GroupsReply> {
  const [seesGroup, seesTopic, part] = [seenBy(call, 'group'), seenBy(call, 'topic'), search.toLowerCase()];
  const isWanted = (id: string): boolean =>
    (after === undefined || id > after) && id.startsWith(prefix) && id.toLowerCase().includes(part) && seesGroup(id);
  return Gateways.use(call.services.kafka, async (gateways) => {
    const all = await allGroupIds(gateways);
    await nextTurn();
    const ids = firstOf(all.filter(isWanted), limit + 1);
    const next = ids.splice(limit).length > 0 ? ids.at(-1)! : null;
    const groups: GroupSummary[] = [];
    while (ids.length > 0 && !call.reply.raw.destroyed) {
      const read = async (id: string): Promise<[string, StoredGroup][]> => {
        const group = await readGroup(gateways, id, seesTopic);
        return group ? [[id, group]] : [];
      };
      const found = (await Promise.all(ids.splice(0, GROUPS_AT_ONCE).map(read))).flat();
      const offsets = await withLag(
        gateways,
        found.map(([, group]) => group),
      );
      groups.push(...found.map(([id, group], at) => summarize(id, group, offsets[at]!)));
      await nextTurn();
    }
    return { groups, next };
  });
}

export function describeGroup(call: RouteCall, id: string, { from, limit }: Page): Promise<GroupReply> {
  return Gateways.use(call.services.kafka, async (gateways) => {
    const group = await readGroup(gateways, id, seenBy(call, 'topic'));
    if (!group) throw noSuchGroup(id);
    const offsets = (await withLag(gateways, [group]))[0]!;
    const { protocolType, assignor, coordinator, members } = group;
    return {
      ...summarize(id, group, offsets),
      ...{ protocolType, assignor, coordinator, members },
      offsets: offsets.slice(from, from + limit),
      next: from + limit < offsets.length ? from + limit : null,
    };
  });
}
