// What `varve tenants` and `varve namespaces` print.
import type { Usage } from '../../catalog/rows.ts';
import type { NamespaceReport } from '../../security/tenants/reports.ts';
import type { SettingName, Settings } from '../../security/tenants/settings.ts';
import { formatExactDuration, formatSize, formatTable } from '../output.ts';
import { SETTING_FLAGS } from './namespace-flags.ts';

export function formatSetting(name: SettingName, value: number): string {
  if (value < 0) return 'forever';
  const { argument } = SETTING_FLAGS[name];
  if (argument === 'DURATION') return formatExactDuration(value);
  return argument === 'SIZE' ? formatSize(value) : String(value);
}

/** Topics, partitions and size, each with its limit if there is one. */
export function usageCells({ topicCount, partitionCount, sizeBytes }: Usage, limits: Settings = {}): string[] {
  return Object.entries({ maxTopics: topicCount, maxPartitions: partitionCount, maxBytes: sizeBytes }).map(
    ([key, used]) => {
      const name = key as SettingName;
      return [used, limits[name]]
        .flatMap((value) => (value === undefined ? [] : formatSetting(name, value)))
        .join(' of ');
    },
  );
}

export function retentionCell(settings: Settings): string {
  const given = (['retentionMs', 'retentionBytes'] as const).filter((name) => settings[name] !== undefined);
  const limits = given.filter((name) => settings[name]! >= 0).map((name) => formatSetting(name, settings[name]!));
  return limits.join(', ') || (given.length > 0 ? 'forever' : '-');
}

export function namespaceTable(reports: NamespaceReport[]): string {
  const rows = reports.map(({ name, usage, settings }) => [
    name,
    ...usageCells(usage, settings),
    retentionCell(settings),
  ]);
  if (rows.length === 0) return 'There are no namespaces. Add one with "varve namespaces create TENANT.NAMESPACE".\n';
  return formatTable([['NAMESPACE', 'TOPICS', 'PARTITIONS', 'SIZE', 'RETENTION'], ...rows]);
}
