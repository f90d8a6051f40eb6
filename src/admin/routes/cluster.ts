import { z } from 'zod/v3';
import { VarveError } from '../../system/errors.ts';
import { onCluster } from '../permission.ts';
import { route } from '../route.ts';
import type { AdminServices } from '../services.ts';

function clusterOf({ cluster }: AdminServices): NonNullable<AdminServices['cluster']> {
  if (cluster) return cluster;
  throw new VarveError('usage', 'This broker is one machine. A cluster is started with --catalog postgres://….');
}

export const clusterRoutes = [
  route({
    method: 'GET',
    path: '/cluster',
    summary: "List a cluster's gateways, with their slots and load.",
    permission: onCluster('describe'),
    handle: async ({ services }) => ({ gateways: await clusterOf(services).gateways() }),
  }),
  route({
    method: 'POST',
    path: '/drain',
    summary: 'Have this gateway pass all its partitions to the others, or take its share again.',
    body: z.object({ undo: z.boolean().optional() }).strict(),
    permission: onCluster('alter'),
    handle: ({ services, body }) => clusterOf(services).drain(body.undo ?? false),
  }),
];
