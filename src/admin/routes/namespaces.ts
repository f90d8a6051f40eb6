import { z } from 'zod/v3';
import { namespaceSettings } from '../../options/namespace-settings.ts';
import type { NamespaceReport } from '../../security/tenants/reports.ts';
import type { SettingChanges } from '../../security/tenants/settings.ts';
import { sendList } from '../json-lines.ts';
import { administrator } from '../permission.ts';
import { route, type RouteCall } from '../route.ts';
import { named, ownTenant, visibleTenant } from './tenants.ts';

const changes: z.ZodType<SettingChanges, z.ZodTypeDef, unknown> = z
  .object(Object.fromEntries(Object.entries(namespaceSettings).map(([name, value]) => [name, value.nullish()])))
  .strict();

const adoptBody = z
  .object({
    topics: z.array(z.string()).min(1).optional(),
    all: z.literal(true).optional(),
    dryRun: z.boolean().optional(),
    shortenRetention: z.boolean().optional(),
  })
  .strict()
  .refine(({ topics, all }) => (topics === undefined) !== (all === undefined), 'give either topics or "all": true');

function reportOf({ services, caller }: RouteCall, name: string): Promise<NamespaceReport> {
  return services.security.tenantReports.namespace(name, caller.isAdministrator);
}

export const namespaceRoutes = [
  route({
    method: 'GET',
    path: '/namespaces',
    summary: 'List the namespaces, with their settings and usage.',
    query: z.object({ tenant: z.string().optional() }).strict(),
    permission: ownTenant(({ query }) => query.tenant),
    handle: async (call) =>
      sendList(call, await call.services.security.tenantReports.namespaces(call.query.tenant ?? visibleTenant(call))),
  }),
  route({
    method: 'POST',
    path: '/namespaces',
    summary: 'Create a namespace. Topics that are under its name already stay outside it.',
    body: named.extend({ settings: changes.default({}) }).strict(),
    permission: administrator,
    async handle(call) {
      await call.services.security.tenantManager.createNamespace(call.body.name, call.body.settings);
      return reportOf(call, call.body.name);
    },
  }),
  route({
    method: 'GET',
    path: '/namespaces/:name',
    summary: "Show a namespace's settings and usage.",
    params: named,
    permission: ownTenant(({ params }) => params.name.split('.')[0]),
    handle: (call) => reportOf(call, call.params.name),
  }),
  route({
    method: 'PATCH',
    path: '/namespaces/:name',
    summary: "Change a namespace's settings. Null takes one away.",
    params: named,
    body: changes,
    permission: administrator,
    async handle(call) {
      await call.services.security.tenantManager.changeNamespace(call.params.name, call.body);
      return reportOf(call, call.params.name);
    },
  }),
  route({
    method: 'POST',
    path: '/namespaces/:name/adopt',
    summary: 'Take topics that were there first into a namespace, or tell what that would do.',
    params: named,
    body: adoptBody,
    permission: administrator,
    handle: ({ services, params, body }) => services.security.tenantManager.adopt(params.name, body),
  }),
  route({
    method: 'DELETE',
    path: '/namespaces/:name',
    summary: 'Delete a namespace that has no topics.',
    params: named,
    permission: administrator,
    handle: ({ services, params }) => services.security.tenantManager.deleteNamespace(params.name).then(() => params),
  }),
];
