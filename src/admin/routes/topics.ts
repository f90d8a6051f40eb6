import { z } from 'zod/v3';
import { MAX_PARTITIONS_PER_TOPIC } from '../../gateway/handlers/topics/rules.ts';
import { boolean, integer } from '../../options/values.ts';
import { configureTopic, createTopic, deleteTopic, growTopic } from '../manage/change-topics.ts';
import { describeTopic } from '../manage/describe-topic.ts';
import { listTopics } from '../manage/list-topics.ts';
import { anyUser, onCluster, onTopic } from '../permission.ts';
import { route } from '../route.ts';

const MAX_PAGE = 1000;
const params = z.object({ name: z.string() });
const partitions = z.number().int().min(1).max(MAX_PARTITIONS_PER_TOPIC);

export const listing = z.object({
  search: z.string().default(''),
  prefix: z.string().default(''),
  after: z.string().optional(),
  limit: integer(1, MAX_PAGE).default(100),
});

export const topicRoutes = [
  route({
    method: 'GET',
    path: '/topics',
    summary: 'List a page of the topics that the caller may describe, by name.',
    query: listing
      .extend({
        after: z
          .string()
          .regex(/^[\w.-]*$/, "must be the last page's next")
          .optional(),
        internal: boolean.default(false),
        sizes: boolean.default(true),
      })
      .strict(),
    permission: anyUser,
    handle: (call) => listTopics(call, call.query),
  }),
  route({
    method: 'POST',
    path: '/topics',
    summary: 'Create a topic.',
    body: params
      .extend({
        partitions: partitions.optional(),
        configs: z.record(z.string()).default({}),
        ifNotExists: z.boolean().optional(),
      })
      .strict(),
    permission: {
      needs: 'Create on the topic or on the cluster',
      allows: (caller, { body }) =>
        onTopic('create').allows(caller, { params: body }) || onCluster('create').allows(caller, {}),
    },
    handle: (call) => createTopic(call, call.body),
  }),
  route({
    method: 'GET',
    path: '/topics/:name',
    summary: "Show a topic's configs, and a page of its partitions with their offsets and the tiers of their history.",
    params,
    query: z.object({ from: integer(0).default(0), limit: integer(1, MAX_PAGE).default(100) }).strict(),
    permission: onTopic('describe'),
    handle: (call) => describeTopic(call, call.params.name, call.query),
  }),
  route({
    method: 'PATCH',
    path: '/topics/:name/configs',
    summary: "Change a topic's configs. Null takes one away.",
    params,
    body: z.record(z.string().nullable()),
    permission: onTopic('alterConfigs'),
    handle: (call) => configureTopic(call, call.params.name, call.body),
  }),
  route({
    method: 'POST',
    path: '/topics/:name/partitions',
    summary: 'Raise the number of partitions of a topic.',
    params,
    body: z.union([z.object({ add: partitions }).strict(), z.object({ total: partitions }).strict()], {
      message: `give either add or total, from 1 to ${MAX_PARTITIONS_PER_TOPIC}`,
    }),
    permission: onTopic('alter'),
    handle: (call) => growTopic(call, call.params.name, call.body),
  }),
  route({
    method: 'DELETE',
    path: '/topics/:name',
    summary: 'Delete a topic, with its records in every tier.',
    params,
    permission: onTopic('delete'),
    handle: (call) => deleteTopic(call, call.params.name),
  }),
];
