import { checkTenantName } from '../../security/tenants/names.ts';
import type { TenantReport } from '../../security/tenants/reports.ts';
import { ask } from '../admin/replies.ts';
import type { ReportFlags } from '../declarations/declare.ts';
import { formatTable } from '../output.ts';
import { namespaceTable, usageCells } from '../tenants/output.ts';

type UserChanges = Record<'added' | 'removed' | 'administrators', string[]>;

function pathOf(name: string): string {
  checkTenantName(name);
  return `/tenants/${name}`;
}

function tenantTable(reports: TenantReport[]): string {
  if (reports.length === 0) return 'There are no tenants. Add one with "varve tenants create TENANT".\n';
  const rows = reports.map(({ name, users, namespaces, usage }) =>
    [name, users.length, namespaces.length, ...usageCells(usage)].map(String),
  );
  return formatTable([['TENANT', 'USERS', 'NAMESPACES', 'TOPICS', 'PARTITIONS', 'SIZE'], ...rows]);
}

export function create(name: string, flags: ReportFlags): Promise<void> {
  const next = `"varve namespaces create ${name}.NAMESPACE" and "varve tenants add-user ${name} USER"`;
  return ask(flags, ['/tenants', { name }], () => `Created the tenant ${name}. Next: ${next}.\n`);
}

export function list(flags: ReportFlags): Promise<void> {
  return ask(flags, ['/tenants'], tenantTable);
}

export function show(name: string, flags: ReportFlags): Promise<void> {
  return ask<TenantReport>(flags, [pathOf(name)], (reports) => {
    const { users, namespaces } = reports[0]!;
    const members =
      users.length > 0
        ? formatTable(['USER', ...users].map((user) => [user]))
        : `There are no users. Add one with "varve tenants add-user ${name} USER".\n`;
    return [tenantTable(reports), namespaceTable(namespaces), members].join('\n');
  });
}

export function addUser(name: string, add: string[], flags: ReportFlags): Promise<void> {
  return ask<UserChanges>(flags, [`${pathOf(name)}/users`, { add }], ([reply]) => {
    const noteOn = (user: string): string =>
      reply!.administrators.includes(user) ? ', but may still do everything, as an administrator' : '';
    return reply!.added.map((user) => `${user} is in the tenant ${name}${noteOn(user)}.\n`).join('');
  });
}

export function removeUser(name: string, users: string[], flags: ReportFlags): Promise<void> {
  return ask<UserChanges>(flags, [`${pathOf(name)}/users`, { remove: users }], ([reply]) =>
    reply!.removed.map((user) => `${user} has left the tenant ${name}, and may do what ACLs allow.\n`).join(''),
  );
}

export function remove(name: string, flags: ReportFlags): Promise<void> {
  return ask(flags, [pathOf(name), undefined, 'DELETE'], () => `Deleted the tenant ${name}.\n`);
}
