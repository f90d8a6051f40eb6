import { z } from 'zod/v3';
import { memberPrincipal } from '../../security/tenants/names.ts';
import type { TenantReport } from '../../security/tenants/reports.ts';
import { sendList } from '../json-lines.ts';
import { administrator, type Permission } from '../permission.ts';
import { route, type RouteCall } from '../route.ts';

export const named = z.object({ name: z.string() });
const users = z.array(z.string()).default([]);

/** `wanted` gives the tenant that the request is about. Without one, a tenant's user is shown its own. */
export function ownTenant<Input>(wanted: (input: Input) => string | undefined): Permission<Input> {
  return {
    needs: 'an administrator, or a user of the tenant',
    allows: ({ isAdministrator, tenant }, input) =>
      isAdministrator || (tenant !== undefined && (wanted(input) ?? tenant) === tenant),
  };
}

export function visibleTenant({ caller }: RouteCall): string | undefined {
  return caller.isAdministrator ? undefined : caller.tenant;
}

async function reportOf({ services }: RouteCall, name: string): Promise<TenantReport> {
  return (await services.security.tenantReports.tenants(name))[0]!;
}

export const tenantRoutes = [
  route({
    method: 'GET',
    path: '/tenants',
    summary: 'List the tenants, with their users, namespaces and usage.',
    permission: ownTenant(() => undefined),
    handle: async (call) => sendList(call, await call.services.security.tenantReports.tenants(visibleTenant(call))),
  }),
  route({
    method: 'POST',
    path: '/tenants',
    summary: 'Create a tenant.',
    body: named.strict(),
    permission: administrator,
    async handle(call) {
      await call.services.security.tenantManager.createTenant(call.body.name);
      return reportOf(call, call.body.name);
    },
  }),
  route({
    method: 'GET',
    path: '/tenants/:name',
    summary: "Show a tenant's users, namespaces and usage.",
    params: named,
    permission: ownTenant(({ params }) => params.name),
    handle: (call) => reportOf(call, call.params.name),
  }),
  route({
    method: 'POST',
    path: '/tenants/:name/users',
    summary: "Remove and add a tenant's users, one after the other.",
    params: named,
    body: z.object({ add: users, remove: users }).strict(),
    permission: administrator,
    async handle({ services: { security }, params: { name }, body }) {
      const [added, removed] = [body.add.map(memberPrincipal), body.remove.map(memberPrincipal)];
      for (const principal of removed) await security.tenantManager.removeMember(name, principal);
      for (const principal of added) await security.tenantManager.addMember(name, principal);
      return { added, removed, administrators: added.filter((each) => security.users.isAdministrator(each)) };
    },
  }),
  route({
    method: 'DELETE',
    path: '/tenants/:name',
    summary: 'Delete a tenant that has no namespaces and no users.',
    params: named,
    permission: administrator,
    handle: ({ services, params }) => services.security.tenantManager.deleteTenant(params.name).then(() => params),
  }),
];
