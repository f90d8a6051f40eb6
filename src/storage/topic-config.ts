import { Compression } from '../protocol/batch.ts';
import { invalidConfig, normalizeConfigs, type ConfigOverrides, type NamedValues } from './config-edits.ts';
import { isInternalTopic } from './internal-topics.ts';
import { TOPIC_CONFIGS } from './topic-config-table.ts';

/** What a topic's configs mean for its log, parsed once. */
export interface TopicSettings {
  readonly maxMessageBytes: number;
  /** For each record of a compressed batch. */
  readonly maxInflatedRecordBytes: number;
  readonly logAppendTime: boolean;
  readonly compacted: boolean;
  readonly deletes: boolean;
  readonly timestampBeforeMaxMs: number;
  readonly timestampAfterMaxMs: number;
  /** Undefined keeps whatever the producer chose. */
  readonly compression: Compression | undefined;
  /** For batches that are recompressed. Undefined for a codec that has no levels here. */
  readonly compressionLevel: number | undefined;
  /** Infinity where nothing expires, which includes a policy without `delete`. */
  readonly retentionMs: number;
  readonly retentionBytes: number;
  readonly deleteRetentionMs: number;
  readonly minCompactionLagMs: number;
  readonly maxCompactionLagMs: number;
  readonly minDirtyRatio: number;
}

const COMPRESSIONS: Record<string, Compression> = { ...Compression, uncompressed: Compression.none };

/** Returns the configs as overrides, each in its normal form, or throws INVALID_CONFIG. */
export function validateTopicConfigs(configs: NamedValues): Record<string, string> {
  const overrides = normalizeConfigs(TOPIC_CONFIGS, 'topic', configs);
  if (BigInt(valueOf(overrides, 'min.compaction.lag.ms')) > BigInt(valueOf(overrides, 'max.compaction.lag.ms'))) {
    throw invalidConfig('min.compaction.lag.ms must not exceed max.compaction.lag.ms.');
  }
  return overrides;
}

/** Returns the overrides, unless they would let an internal topic lose the state of groups or transactions. */
export function checkKeepsState(topicName: string, overrides: ConfigOverrides): ConfigOverrides {
  if (!isInternalTopic(topicName)) return overrides;
  const isLimited = ['retention.ms', 'retention.bytes'].some((name) => Number(valueOf(overrides, name)) >= 0);
  if (!isLimited && overrides['cleanup.policy'] === 'compact') return overrides;
  throw invalidConfig(
    `'${topicName}' holds the broker's own state. It keeps cleanup.policy=compact, and takes no retention.`,
  );
}

/** `overrides` must be in normal form. Topics without any share one object. */
export function topicSettings(overrides: ConfigOverrides): TopicSettings {
  return Object.keys(overrides).length === 0 ? DEFAULT_SETTINGS : parseSettings(overrides);
}

const DEFAULT_SETTINGS = Object.freeze(parseSettings({}));

function parseSettings(overrides: ConfigOverrides): TopicSettings {
  const deletes = valueOf(overrides, 'cleanup.policy').includes('delete');
  const codec = valueOf(overrides, 'compression.type');
  const hasLevels = codec === 'gzip' || codec === 'zstd';
  const retention = (name: string): number => {
    const limit = Number(valueOf(overrides, name));
    return deletes && limit >= 0 ? limit : Infinity;
  };
  return {
    deletes,
    retentionMs: retention('retention.ms'),
    retentionBytes: retention('retention.bytes'),
    deleteRetentionMs: Number(valueOf(overrides, 'delete.retention.ms')),
    minCompactionLagMs: Number(valueOf(overrides, 'min.compaction.lag.ms')),
    maxCompactionLagMs: Number(valueOf(overrides, 'max.compaction.lag.ms')),
    minDirtyRatio: Number(valueOf(overrides, 'min.cleanable.dirty.ratio')),
    maxMessageBytes: Number(valueOf(overrides, 'max.message.bytes')),
    maxInflatedRecordBytes: Number(valueOf(overrides, 'max.decompressed.message.bytes')),
    logAppendTime: valueOf(overrides, 'message.timestamp.type') === 'LogAppendTime',
    compacted: valueOf(overrides, 'cleanup.policy').includes('compact'),
    timestampBeforeMaxMs: Number(valueOf(overrides, 'message.timestamp.before.max.ms')),
    timestampAfterMaxMs: Number(valueOf(overrides, 'message.timestamp.after.max.ms')),
    compression: COMPRESSIONS[codec],
    compressionLevel: hasLevels ? Number(valueOf(overrides, `compression.${codec}.level`)) : undefined,
  };
}

function valueOf(overrides: ConfigOverrides, name: string): string {
  return overrides[name] ?? TOPIC_CONFIGS.get(name)!.defaultValue!;
}
