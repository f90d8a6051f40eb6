import { z } from 'zod/v3';
import { integer } from '../../options/values.ts';
import { deleteGroup, rewindGroup } from '../manage/change-groups.ts';
import { describeGroup, listGroups } from '../manage/describe-groups.ts';
import { anyUser, onGroup, onTopic } from '../permission.ts';
import { route } from '../route.ts';
import { listing } from './topics.ts';

const MAX_OFFSETS_PER_PAGE = 25_000;
const params = z.object({ id: z.string() });
const whole = z.number().int().min(0).safe();

const rewindBody = z
  .object({
    to: z.union(
      [z.enum(['earliest', 'latest']), z.object({ offset: whole }).strict(), z.object({ timeMs: whole }).strict()],
      {
        message: 'must be "earliest", "latest", {"offset": NUMBER} or {"timeMs": NUMBER}',
      },
    ),
    topics: z.array(z.string()).min(1).optional(),
    partitions: z.array(whole).min(1).optional(),
    dryRun: z.boolean().optional(),
  })
  .strict();

export const groupRoutes = [
  route({
    method: 'GET',
    path: '/groups',
    summary: 'List a page of the groups that the caller may describe, with their state, members and lag.',
    query: listing.strict(),
    permission: anyUser,
    handle: (call) => listGroups(call, call.query),
  }),
  route({
    method: 'GET',
    path: '/groups/:id',
    summary: "Show a group's members and assignments, and a page of its offsets with their lag.",
    params,
    query: z.object({ from: integer(0).default(0), limit: integer(1, MAX_OFFSETS_PER_PAGE).default(1000) }).strict(),
    permission: onGroup('describe'),
    handle: (call) => describeGroup(call, call.params.id, call.query),
  }),
  route({
    method: 'POST',
    path: '/groups/:id/rewind',
    summary: 'Set the offsets of a group that has no members, or tell what that would do.',
    params,
    body: rewindBody,
    permission: {
      needs: 'Read on the group and on its topics',
      allows: (caller, { params, body: { topics = [] } }) =>
        onGroup('read').allows(caller, { params }) &&
        topics.every((name) => onTopic('read').allows(caller, { params: { name } })),
    },
    handle: (call) => rewindGroup(call, call.params.id, call.body),
  }),
  route({
    method: 'DELETE',
    path: '/groups/:id',
    summary: 'Delete a group that has no members, with its offsets.',
    params,
    permission: onGroup('delete'),
    handle: (call) => deleteGroup(call, call.params.id),
  }),
];
