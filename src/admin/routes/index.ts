import type { Route } from '../route.ts';
import { archiveRoutes } from './archive.ts';
import { clusterRoutes } from './cluster.ts';
import { metricsRoutes } from './metrics.ts';
import { namespaceRoutes } from './namespaces.ts';
import { tenantRoutes } from './tenants.ts';
import { userRoutes } from './users.ts';

/** Everything on the admin port but `/ready`. */
export const routes: readonly Route[] = [
  ...metricsRoutes,
  ...archiveRoutes,
  ...clusterRoutes,
  ...tenantRoutes,
  ...namespaceRoutes,
  ...userRoutes,
];
