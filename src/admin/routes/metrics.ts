import { z } from 'zod/v3';
import { integer } from '../../options/values.ts';
import type { HistoryReply } from '../metrics/history.ts';
import { onCluster } from '../permission.ts';
import { route } from '../route.ts';

export const metricsRoutes = [
  route({
    method: 'GET',
    path: '/metrics',
    summary: "This broker's metrics, in Prometheus' text format.",
    permission: onCluster('describe'),
    async handle({ services, reply }) {
      const { contentType, text } = await (await import('../metrics/text.ts')).scrape(await services.metrics());
      return reply.type(contentType).send(text);
    },
  }),
  route({
    method: 'GET',
    path: '/status/history',
    summary: "This broker's throughput and latency over the last 15 minutes.",
    query: z.object({ after: integer(0).optional().describe('Leave out the samples up to this timeMs.') }).strict(),
    permission: onCluster('describe'),
    handle: ({ services, query }): HistoryReply => services.history.since(query.after),
  }),
];
