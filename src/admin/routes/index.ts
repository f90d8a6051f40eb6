import type { Route } from '../route.ts';
import { archiveRoutes } from './archive.ts';
import { clusterRoutes } from './cluster.ts';
import { groupRoutes } from './groups.ts';
import { metricsRoutes } from './metrics.ts';
import { namespaceRoutes } from './namespaces.ts';
import { openApiRoutes } from './openapi.ts';
import { recordRoutes } from './records.ts';
import { statusRoutes } from './status.ts';
import { tenantRoutes } from './tenants.ts';
import { topicRoutes } from './topics.ts';
import { userRoutes } from './users.ts';

/** Everything on the admin port but the probes and the console. */
export const routes: readonly Route[] = [
  ...metricsRoutes,
  ...openApiRoutes,
  ...statusRoutes,
  ...topicRoutes,
  ...recordRoutes,
  ...groupRoutes,
  ...archiveRoutes,
  ...clusterRoutes,
  ...tenantRoutes,
  ...namespaceRoutes,
  ...userRoutes,
];
