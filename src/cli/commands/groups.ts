import type { GroupMember, GroupReply, GroupSummary, RewindReply, RewindRequest } from '../../admin/manage/replies.ts';
import { parseValue } from '../../options.ts';
import { integer } from '../../options/values.ts';
import { ask, forEachName, pagesOf, printList, replyTo, type ListFlags } from '../admin/replies.ts';
import { confirm, someOf } from '../confirm.ts';
import type { ReportFlags } from '../declarations/declare.ts';
import { formatCount, formatTable, printable, show } from '../output.ts';
import { parseStart } from '../streams/positions.ts';

const OFFSETS_PER_PAGE = 25_000;

interface RewindFlags extends ReportFlags {
  to: string;
  topic?: string[];
  partition?: string[];
  dryRun?: boolean;
}

function pathOf(id: string): string {
  return `/groups/${encodeURIComponent(id)}`;
}

export function list(search: string | undefined, flags: ListFlags): Promise<void> {
  return printList<GroupSummary>(search, flags, {
    of: 'groups',
    heading: ['GROUP', 'PROTOCOL', 'STATE', 'MEMBERS', 'PARTITIONS', 'LAG'],
    cellsOf: ({ id, type, state, memberCount, partitionCount, lag }) => [
      id,
      type,
      state,
      memberCount,
      partitionCount,
      lag,
    ],
    advice: 'A group comes to be when its first consumer joins.',
  });
}

function memberTable(members: GroupMember[]): string {
  const rows = members.map(({ id, instanceId, clientId, host, assignment }) => {
    const count = assignment.reduce((sum, { partitions }) => sum + partitions.length, 0);
    return [id, instanceId, clientId, host, count];
  });
  return formatTable([['MEMBER', 'INSTANCE', 'CLIENT', 'HOST', 'PARTITIONS'], ...rows]);
}

function groupText({ id, state, type, assignor, coordinator, lag, members, offsets }: GroupReply): string {
  const facts = formatTable([
    ['Group', id],
    ['State', state],
    ['Protocol', assignor ? `${type}, with the assignor ${assignor}` : type],
    ['Coordinator', String(coordinator)],
    ['Members', String(members.length)],
    ['Lag', lag === null ? null : formatCount(lag, 'record')],
  ]);
  const rows = offsets.map((each) => [
    each.topic,
    each.partition,
    each.offset,
    each.endOffset,
    each.lag,
    each.memberId,
  ]);
  return [
    facts,
    ...(members.length > 0 ? [memberTable(members)] : []),
    rows.length > 0
      ? formatTable([['TOPIC', 'PARTITION', 'OFFSET', 'END', 'LAG', 'MEMBER'], ...rows])
      : 'It has no offsets.\n',
  ].join('\n');
}

export async function describe(id: string, flags: ReportFlags): Promise<void> {
  const pages = [];
  for await (const page of pagesOf<GroupReply>(flags, pathOf(id), { limit: OFFSETS_PER_PAGE }, 'from'))
    pages.push(page);
  const group = { ...pages[0]!, offsets: pages.flatMap(({ offsets }) => offsets) };
  await show(flags, { ...group, next: undefined }, () => groupText(group));
}

function rewindText({ id, dryRun, isNew, memberCount, moves }: RewindReply): string {
  const rows = moves.map(({ topic, partition, from, to, lag }) => [topic, partition, from, to, lag]);
  const lag = formatCount(
    moves.reduce((sum, move) => sum + move.lag, 0),
    'record',
  );
  const name = `${isNew ? 'the new group ' : ''}${printable(id)}`;
  const what = `${name} in ${formatCount(moves.length, 'partition')}, which leaves it ${lag} to read there.`;
  const next = `To go on, ${memberCount > 0 ? `stop its ${formatCount(memberCount, 'member')} and ` : ''}leave out --dry-run.`;
  const table = formatTable([['TOPIC', 'PARTITION', 'FROM', 'TO', 'LAG'], ...rows]);
  return `${table}\n${dryRun ? `Would move ${what} ${next}` : `Moved ${what}`}\n`;
}

export function rewind(id: string, flags: RewindFlags): Promise<void> {
  const partitions = flags.partition
    ?.flatMap((text) => text.split(','))
    .map((text) => parseValue(integer(0), text, '--partition'));
  const topics = flags.topic?.flatMap((text) => text.split(','));
  const body: RewindRequest = {
    to: parseStart(flags.to, Date.now(), '--to'),
    topics,
    partitions,
    dryRun: flags.dryRun,
  };
  return ask<RewindReply>(flags, [`${pathOf(id)}/rewind`, body], ([reply]) => rewindText(reply!));
}

export async function remove(ids: string[], flags: ReportFlags & { yes?: boolean }): Promise<void> {
  await confirm(flags, `delete ${someOf(ids)} with all offsets`);
  await forEachName(flags, ids, async (target, id) => [
    await replyTo(target, pathOf(id), undefined, 'DELETE'),
    `Deleted the group ${printable(id)}.`,
  ]);
}
