import { onCluster } from '../permission.ts';
import { route } from '../route.ts';

export const metricsRoutes = [
  route({
    method: 'GET',
    path: '/metrics',
    summary: "This broker's metrics, in Prometheus' text format.",
    permission: onCluster('describe'),
    async handle({ services, reply }) {
      const { contentType, text } = await (await import('../metrics-text.ts')).scrape(services.metrics ?? []);
      return reply.type(contentType).send(text);
    },
  }),
];
