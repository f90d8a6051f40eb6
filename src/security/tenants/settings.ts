import type { ConfigOverrides } from '../../storage/config-edits.ts';
import type { Entry } from '../registry.ts';

const SETTING_NAMES = [
  'retentionMs',
  'retentionBytes',
  'offloadMs',
  'offloadBytes',
  'maxTopics',
  'maxPartitions',
  'maxBytes',
] as const;
export type SettingName = (typeof SETTING_NAMES)[number];

/** What a namespace sets. A retention of -1 keeps everything, whatever the broker's default. */
export type Settings = Partial<Record<SettingName, number>>;

/** Null takes a setting away. */
export type SettingChanges = Partial<Record<SettingName, number | null>>;

export function settingsOf(entry: Entry): Settings {
  return Object.fromEntries(SETTING_NAMES.flatMap((name) => (name in entry ? [[name, Number(entry[name])]] : [])));
}

export function withChanges(entry: Entry, changes: SettingChanges): Entry {
  const next = { ...entry };
  for (const name of SETTING_NAMES) {
    if (changes[name] === null) delete next[name];
    else if (changes[name] !== undefined) next[name] = String(changes[name]);
  }
  return next;
}

export function topicDefaultsOf({ retentionMs, retentionBytes }: Entry): ConfigOverrides {
  return {
    ...(retentionMs && { 'retention.ms': retentionMs }),
    ...(retentionBytes && { 'retention.bytes': retentionBytes }),
  };
}
