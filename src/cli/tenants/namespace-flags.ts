import type { SettingName } from '../../security/tenants/settings.ts';

interface SettingFlag {
  /** Without its dashes. */
  flag: string;
  argument: 'DURATION' | 'SIZE' | 'NUMBER';
  help: string;
}

export const SETTING_FLAGS: Record<SettingName, SettingFlag> = {
  retentionMs: {
    flag: 'retention',
    argument: 'DURATION',
    help: "Expire records older than this, such as 7d, or forever. A topic's own retention.ms wins.",
  },
  retentionBytes: {
    flag: 'retention-size',
    argument: 'SIZE',
    help: "Keep about this much of each partition, such as 10GiB, or forever. A topic's own retention.bytes wins.",
  },
  offloadMs: {
    flag: 'offload-age',
    argument: 'DURATION',
    help: 'Seal and archive once its records have waited this long.',
  },
  offloadBytes: { flag: 'offload-size', argument: 'SIZE', help: 'Seal and archive once this much of its data waits.' },
  maxTopics: { flag: 'max-topics', argument: 'NUMBER', help: 'The most topics that it may have.' },
  maxPartitions: { flag: 'max-partitions', argument: 'NUMBER', help: 'The most partitions, over all its topics.' },
  maxBytes: {
    flag: 'max-size',
    argument: 'SIZE',
    help: 'Refuse records once it stores this much, in all tiers together.',
  },
};

export const settingFlags = Object.entries(SETTING_FLAGS) as [SettingName, SettingFlag][];
