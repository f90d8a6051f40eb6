// The usual ways in which a command calls the admin port and prints what comes back.
import { parseValue } from '../../options.ts';
import { integer } from '../../options/values.ts';
import { messageOf, VarveError } from '../../system/errors.ts';
import type { ReportFlags } from '../declarations/declare.ts';
import type { AdminFlags } from '../flags.ts';
import { formatJsonLines, note, print, show, Table, type Cell } from '../output.ts';
import { Progress } from '../progress.ts';
import { refuse } from '../refuse.ts';
import { callAdmin } from './client.ts';
import { findAdmin, type AdminTarget } from './target.ts';

const PAGE_SIZE = 1000;

export type Request = [path: string, body?: object, method?: string];

async function repliesTo<Reply>(admin: AdminFlags | AdminTarget, request: Request): Promise<Reply[]> {
  const replies = [];
  for await (const reply of callAdmin<Reply>(admin, ...request)) replies.push(reply);
  return replies;
}

/** For a route that answers with one object. */
export async function replyTo<Reply>(admin: AdminFlags | AdminTarget, ...request: Request): Promise<Reply> {
  return (await repliesTo<Reply>(admin, request))[0]!;
}

/** Prints the admin port's answer: as it came, or in `words`. */
export async function ask<Reply extends object>(
  flags: ReportFlags,
  request: Request,
  words: (replies: Reply[]) => string,
): Promise<void> {
  const replies = await repliesTo<Reply>(flags, request);
  await show(flags, replies, () => words(replies));
}

/** Follows `next`, which each later request passes as `cursor`. */
export async function* pagesOf<Page extends { next: string | number | null }>(
  flags: AdminFlags,
  path: string,
  query: Record<string, string | number | boolean>,
  cursor: 'after' | 'from',
): AsyncGenerator<Page> {
  const target = await findAdmin(flags);
  const parameters = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
  for (;;) {
    const page = await replyTo<Page>(target, `${path}?${parameters.toString()}`);
    yield page;
    if (page.next === null) return;
    parameters.set(cursor, String(page.next));
  }
}

export interface ListFlags extends ReportFlags {
  prefix?: string;
  limit?: string;
}

interface List<Item> {
  /** Names the route, and the list in its reply. */
  of: 'topics' | 'groups';
  query?: Record<string, boolean>;
  heading: string[];
  cellsOf(item: Item): Cell[];
  /** What to do if there are none at all. */
  advice: string;
}

/** Prints each page as it comes, so a million rows take no more memory than a thousand. */
export async function printList<Item extends object>(search = '', flags: ListFlags, list: List<Item>): Promise<void> {
  const { json, prefix = '' } = flags;
  let left = flags.limit === undefined ? Infinity : parseValue(integer(1), flags.limit, '--limit');
  const query = { ...list.query, search, prefix, limit: Math.min(left, PAGE_SIZE) };
  const table = new Table(list.heading);
  let isEmpty = true;
  type Page = Record<typeof list.of, Item[]> & { next: string | null };
  for await (const { [list.of]: all, next } of pagesOf<Page>(flags, `/${list.of}`, query, 'after')) {
    const items = all.slice(0, left);
    if (items.length === 0) continue;
    isEmpty = false;
    await print(json ? formatJsonLines(items) : table.format(items.map((item) => list.cellsOf(item))));
    if ((left -= items.length) > 0) continue;
    if (!json && (next !== null || items.length < all.length)) note('There are more. Raise --limit, or leave it out.');
    break;
  }
  if (!isEmpty || json) return;
  const seen = (flags.user ?? flags.tokenFile ?? flags.clientCert) ? ' that this user may see' : '';
  note(search || prefix ? `No ${list.of}${seen} match.` : `There are no ${list.of}${seen}. ${list.advice}`);
}

/** Acts on each name, and goes on after a refusal. `act` gives the outcome, and the same in words. */
export async function forEachName(
  flags: ReportFlags,
  names: string[],
  act: (target: AdminTarget, name: string) => Promise<[outcome: object, words: string]>,
): Promise<void> {
  const target = await findAdmin(flags);
  const distinct = [...new Set(names)];
  // On a terminal the lines themselves show how far it is.
  const progress = process.stdout.isTTY ? undefined : new Progress();
  let failureCount = 0;
  for (const [done, name] of distinct.entries()) {
    progress?.show(`${done} of ${distinct.length}`, done / distinct.length);
    try {
      const [outcome, words] = await act(target, name);
      await show(flags, outcome, () => `${words}\n`);
    } catch (error) {
      progress?.clear();
      if (!(error instanceof VarveError) || error.kind === 'unavailable' || distinct.length === 1) throw error;
      note(`varve: ${name}: ${messageOf(error)}`);
      failureCount++;
    }
  }
  progress?.clear();
  if (failureCount > 0) refuse(`${failureCount} of ${distinct.length} failed.`);
}
