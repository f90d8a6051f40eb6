import type { StatusReply } from '../manage/replies.ts';
import { statusReporter } from '../manage/status.ts';
import { onCluster } from '../permission.ts';
import { route } from '../route.ts';
import type { AdminServices } from '../services.ts';

/** One for each broker, since it keeps its costly counts for a while. */
const reporters = new WeakMap<AdminServices, () => Promise<StatusReply>>();

export const statusRoutes = [
  route({
    method: 'GET',
    path: '/status',
    summary: "Show the broker's role, counts, disk, backlog, archive and gateways, and what needs an operator.",
    permission: onCluster('describe'),
    handle({ services }) {
      if (!reporters.has(services)) reporters.set(services, statusReporter(services));
      return reporters.get(services)!();
    },
  }),
];
