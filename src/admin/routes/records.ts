import { z } from 'zod/v3';
import { integer, value } from '../../options/values.ts';
import type { Topic } from '../../storage/topics.ts';
import { VarveError } from '../../system/errors.ts';
import { topicNamed } from '../manage/describe-topic.ts';
import { onTopic } from '../permission.ts';
import type { Part } from '../records/decode.ts';
import { readPage, readPart, readRecord } from '../records/pages.ts';
import type { Reading } from '../records/reading.ts';
import { BY_ITSELF, weightOf } from '../records/show.ts';
import { tail } from '../records/tail.ts';
import { route, socketRoute, type Input, type RouteCall } from '../route.ts';
import type { AdminServices } from '../services.ts';

const whole = integer(0);
const isoTime = z.string().datetime({ offset: true });

const from = value<number, string>('earliest or an offset', (input) =>
  input === 'earliest' ? 0 : whole.safeParse(input).data,
);
// Negative times mean other things to a broker.
const time = value<number, string>('a time such as 2026-05-01T12:00:00Z, or milliseconds since 1970', (input) => {
  const timeMs = whole.safeParse(input).data ?? Date.parse(isoTime.safeParse(input).data ?? '');
  return Number.isNaN(timeMs) ? undefined : Math.max(timeMs, 0);
});
const part = value<Part, string>(`key, value or a header's number below ${BY_ITSELF.headers}`, (input) =>
  input === 'key' || input === 'value' ? input : integer(0, BY_ITSELF.headers - 1).safeParse(input).data,
);

const params = z.object({ name: z.string() });
const place = z.object({ partition: whole.default(0), offset: whole });
const pageQuery = z
  .object({
    ...{ partition: whole.default(0), limit: integer(1, 500).default(50) },
    ...{ from: from.optional(), time: time.optional(), before: whole.optional() },
  })
  .strict()
  .refine(
    (query) => [query.from, query.time, query.before].filter((given) => given !== undefined).length <= 1,
    'give only one of from, time and before',
  );
const tailQuery = z
  .object({ partition: whole.optional(), from: from.optional() })
  .strict()
  .refine((query) => query.from === undefined || query.partition !== undefined, 'from needs a partition');

type Asked = Omit<Input<{ name: string }, { partition?: number }>, 'body'> & { services: AdminServices };

async function topicOf({ services, params, query: { partition = 0 } }: Asked): Promise<Topic> {
  const topic = await topicNamed(services, params.name);
  if (partition < topic.partitionCount) return topic;
  throw new VarveError('missing', `The topic has no partition ${partition}. Its last is ${topic.partitionCount - 1}.`);
}

/** What was read counts as the broker's memory until the client has taken it. */
async function browse<Result>(
  call: RouteCall & Asked,
  read: (reading: Reading) => Promise<Result>,
  weigh: (result: Result) => number,
): Promise<Result> {
  const { services, reply } = call;
  const result = await services.records.run('page', await topicOf(call), read);
  reply.header('cache-control', 'no-store');
  // A reply that waits behind another on its connection does not hear of the close.
  const ends = [reply.raw, reply.request.raw.socket];
  if (ends.some(({ destroyed }) => destroyed)) return result;
  const release = services.records.hold(weigh(result));
  const end = (): void => {
    for (const each of ends) each.off('close', end);
    release();
  };
  for (const each of ends) each.setMaxListeners(0).on('close', end);
  return result;
}

export const recordRoutes = [
  route({
    method: 'GET',
    path: '/topics/:name/records',
    summary: "A page of a partition's committed records: the newest, or from an offset or a time, or before an offset.",
    params,
    query: pageQuery,
    permission: onTopic('read'),
    handle: (call) =>
      browse(
        call,
        (reading) => readPage(reading, call.query),
        ({ records }) => records.reduce((sum, record) => sum + weightOf(record), 0),
      ),
  }),
  route({
    method: 'GET',
    path: '/topics/:name/record',
    summary: 'One record, with up to 1 MiB of its key and of its value.',
    params,
    query: place.strict(),
    permission: onTopic('read'),
    handle: (call) => browse(call, (reading) => readRecord(reading, call.query), weightOf),
  }),
  route({
    method: 'GET',
    path: '/topics/:name/record/bytes',
    summary: "The whole of a record's key or value, or of one header's value, as it was produced.",
    params,
    query: place.extend({ part: part.default('value') }).strict(),
    permission: onTopic('read'),
    async handle(call) {
      const bytes = await browse(
        call,
        (reading) => readPart(reading, call.query),
        ({ length }) => length,
      );
      // A browser must never take a producer's bytes for a page of this origin.
      const headers = { 'content-disposition': 'attachment', 'x-content-type-options': 'nosniff' };
      return call.reply.type('application/octet-stream').headers(headers).send(bytes);
    },
  }),
  socketRoute({
    path: '/topics/:name/tail',
    summary: 'A WebSocket that sends records as they are committed, of one partition or all.',
    params,
    query: tailQuery,
    permission: onTopic('read'),
    open: async (call) => tail(call.services, await topicOf(call), call.query, call.channel),
  }),
];
