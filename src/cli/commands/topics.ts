import type { Creation, TopicChange } from '../../admin/manage/change-topics.ts';
import type { TopicReply, TopicSummary } from '../../admin/manage/replies.ts';
import { parseValue } from '../../options.ts';
import { integer } from '../../options/values.ts';
import { ask, forEachName, pagesOf, printList, replyTo, type ListFlags } from '../admin/replies.ts';
import { confirm, someOf } from '../confirm.ts';
import type { ReportFlags } from '../declarations/declare.ts';
import { formatCount, print, show, Table } from '../output.ts';
import { formatConfig, parseConfigs } from '../topics/configs.ts';
import { LEGEND, PARTITION_HEADING, partitionCells, sizeCell, topicHead } from '../topics/output.ts';

const PARTITIONS_PER_PAGE = 1000;

interface CreateFlags extends ReportFlags {
  partitions?: string;
  config?: string[];
  ifNotExists?: boolean;
}

function pathOf(name: string): string {
  return `/topics/${encodeURIComponent(name)}`;
}

export function list(
  search: string | undefined,
  flags: ListFlags & { internal?: boolean; sizes: boolean },
): Promise<void> {
  const { internal = false, sizes } = flags;
  return printList<TopicSummary>(search, flags, {
    of: 'topics',
    query: { internal, sizes },
    heading: ['TOPIC', 'PARTITIONS', ...(sizes ? ['SIZE'] : [])],
    cellsOf: ({ name, partitionCount, sizeBytes }) => [name, partitionCount, ...(sizes ? [sizeCell(sizeBytes)] : [])],
    advice: 'Add one with "varve topics create TOPIC".',
  });
}

export function create(names: string[], flags: CreateFlags): Promise<void> {
  const partitions =
    flags.partitions === undefined ? undefined : parseValue(integer(1), flags.partitions, '--partitions');
  const body = { partitions, configs: parseConfigs(flags.config), ifNotExists: flags.ifNotExists };
  return forEachName(flags, names, async (target, name) => {
    const reply = await replyTo<Creation>(target, '/topics', { name, ...body });
    if (!reply.isNew) return [reply, `The topic ${name} exists already.`];
    return [reply, `Created the topic ${name}, with ${formatCount(reply.partitionCount, 'partition')}.`];
  });
}

export async function describe(name: string, flags: ReportFlags & { allConfigs?: boolean }): Promise<void> {
  const table = new Table(PARTITION_HEADING);
  let whole: TopicReply | undefined;
  for await (const page of pagesOf<TopicReply>(flags, pathOf(name), { limit: PARTITIONS_PER_PAGE }, 'from')) {
    if (!flags.json)
      await print((whole ? '' : topicHead(page, flags.allConfigs)) + table.format(page.partitions.map(partitionCells)));
    else whole?.partitions.push(...page.partitions);
    whole ??= page;
  }
  await show(flags, { ...whole, next: undefined }, () => `\n${LEGEND}\n`);
}

function configure(name: string, changes: Record<string, string | null>, flags: ReportFlags): Promise<void> {
  const lineOf = ([key, value]: [string, string | null]): string =>
    value === null ? `Unset ${key} on ${name}.\n` : `Set ${key} on ${name} to ${formatConfig(key, value)}.\n`;
  return ask(flags, [`${pathOf(name)}/configs`, changes, 'PATCH'], () => Object.entries(changes).map(lineOf).join(''));
}

export function set(name: string, configs: string[], flags: ReportFlags): Promise<void> {
  return configure(name, parseConfigs(configs), flags);
}

export function unset(name: string, keys: string[], flags: ReportFlags): Promise<void> {
  return configure(name, Object.fromEntries(keys.map((key) => [key, null])), flags);
}

export async function addPartitions(
  name: string,
  number: string,
  flags: ReportFlags & { total?: boolean },
): Promise<void> {
  const count = parseValue(integer(1), number, 'NUMBER');
  const body = flags.total ? { total: count } : { add: count };
  const reply = await replyTo<TopicChange>(flags, `${pathOf(name)}/partitions`, body);
  await show(flags, reply, () => `The topic ${name} now has ${formatCount(reply.partitionCount, 'partition')}.\n`);
}

export async function remove(names: string[], flags: ReportFlags & { yes?: boolean }): Promise<void> {
  await confirm(flags, `delete ${someOf(names)} with all records, in the archive too`);
  await forEachName(flags, names, async (target, name) => [
    await replyTo(target, pathOf(name), undefined, 'DELETE'),
    `Deleted the topic ${name}.`,
  ]);
}
