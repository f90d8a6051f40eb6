import { parseValue } from '../../options.ts';
import { namespaceSettings } from '../../options/namespace-settings.ts';
import type { Adoption } from '../../security/tenants/adoption.ts';
import { tenantOfNamespace } from '../../security/tenants/names.ts';
import type { NamespaceReport } from '../../security/tenants/reports.ts';
import type { SettingChanges } from '../../security/tenants/settings.ts';
import { ask } from '../admin/replies.ts';
import type { ReportFlags } from '../declarations/declare.ts';
import { formatCount, formatSize, formatTable } from '../output.ts';
import { refuse } from '../refuse.ts';
import { settingFlags } from '../tenants/namespace-flags.ts';
import { formatSetting, namespaceTable, retentionCell } from '../tenants/output.ts';

type SettingFlags = ReportFlags & Record<string, unknown>;

interface AdoptFlags extends ReportFlags {
  all?: boolean;
  dryRun?: boolean;
  shortenRetention?: boolean;
}

const KNOWN = settingFlags.map(([, { flag }]) => flag);

function pathOf(name: string): string {
  tenantOfNamespace(name);
  return `/namespaces/${name}`;
}

function changesOf(flags: SettingFlags): SettingChanges {
  const changes: SettingChanges = {};
  for (const [name, { flag }] of settingFlags) {
    const given = flags[flag.replace(/-(.)/, (_, letter: string) => letter.toUpperCase())];
    if (given !== undefined) changes[name] = parseValue(namespaceSettings[name], given, `--${flag}`);
  }
  return changes;
}

function details(reports: NamespaceReport[]): string {
  const { name, settings, unadopted } = reports[0]!;
  const rows = settingFlags.map(([key, { flag }]) => [
    flag,
    key in settings ? formatSetting(key, settings[key]!) : '-',
  ]);
  const parts = [namespaceTable(reports), formatTable([['SETTING', 'VALUE'], ...rows])];
  if (unadopted?.count) {
    const { count, names } = unadopted;
    const heading = `Outside the namespace, which came later: ${formatCount(count, 'topic')}.`;
    const lines = [...names, ...(count > names.length ? ['…'] : [])].map((line) => `  ${line}\n`);
    parts.push(`${heading} See "varve namespaces adopt ${name} --all --dry-run".\n${lines.join('')}`);
  }
  return parts.join('\n');
}

export function create(name: string, flags: SettingFlags): Promise<void> {
  return ask<NamespaceReport>(
    flags,
    ['/namespaces', { name, settings: changesOf(flags) }],
    (reports) => `Created the namespace ${name}, for topics named ${name}.TOPIC.\n\n${details(reports)}`,
  );
}

export function list(tenant: string | undefined, flags: ReportFlags): Promise<void> {
  return ask(
    flags,
    [`/namespaces${tenant === undefined ? '' : `?tenant=${encodeURIComponent(tenant)}`}`],
    namespaceTable,
  );
}

export function show(name: string, flags: ReportFlags): Promise<void> {
  return ask(flags, [pathOf(name)], details);
}

export function set(name: string, flags: SettingFlags): Promise<void> {
  const changes = changesOf(flags);
  if (Object.keys(changes).length > 0) return ask(flags, [pathOf(name), changes, 'PATCH'], details);
  refuse(`Say what to set, with one or more of --${KNOWN.join(', --')}.`);
}

export function unset(name: string, names: string[], flags: ReportFlags): Promise<void> {
  const changes: SettingChanges = {};
  for (const given of names) {
    const found = settingFlags.find(([, { flag }]) => flag === given);
    if (!found) refuse(`There is no setting "${given}". Name one of ${KNOWN.join(', ')}.`);
    changes[found[0]] = null;
  }
  return ask(flags, [pathOf(name), changes, 'PATCH'], details);
}

function adoptionText(name: string, adoption: Adoption, isDryRun = false): string {
  const { topics, topicCount, sizeBytes, shortenedCount, expiringCount } = adoption;
  if (topicCount === 0) return `There is nothing for ${name} to adopt.\n`;
  const rows = topics.map((each) => {
    const retention = `${retentionCell(each.before)} -> ${retentionCell(each.after)}`;
    return [each.name, each.partitionCount, formatSize(each.sizeBytes), retention, each.expiringCount].map(String);
  });
  const table = formatTable([['TOPIC', 'PARTITIONS', 'SIZE', 'RETENTION', 'EXPIRING RECORDS'], ...rows]);
  const lines = [
    `${isDryRun ? 'Would adopt' : 'Adopted'} ${formatCount(topicCount, 'topic')} (${formatSize(sizeBytes)}).`,
  ];
  if (shortenedCount > 0) {
    const expiry = `which expires ${formatCount(expiringCount, 'record')} at once`;
    lines.push(`That shortens the retention of ${formatCount(shortenedCount, 'topic')}, ${expiry}.`);
  }
  if (isDryRun)
    lines.push(`To go on, ${shortenedCount > 0 ? 'give --shorten-retention in place of' : 'leave out'} --dry-run.`);
  return `${table}${topicCount > topics.length ? '…\n' : ''}\n${lines.join(' ')}\n`;
}

export function adopt(name: string, topics: string[], flags: AdoptFlags): Promise<void> {
  const { all, dryRun, shortenRetention } = flags;
  if (topics.length > 0 === Boolean(all)) refuse('Either name the topics to adopt, or give --all.');
  const body = { ...(all ? { all } : { topics }), dryRun, shortenRetention };
  return ask<Adoption>(flags, [`${pathOf(name)}/adopt`, body], ([adoption]) => adoptionText(name, adoption!, dryRun));
}

export function remove(name: string, flags: ReportFlags): Promise<void> {
  return ask(flags, [pathOf(name), undefined, 'DELETE'], () => `Deleted the namespace ${name}.\n`);
}
