import { Compression } from '../protocol/batch.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { TOPIC_CONFIGS } from './topic-config-table.ts';

/** The configs that a topic sets itself, by name. */
export type ConfigOverrides = Readonly<Record<string, string>>;

/** What a topic's configs mean for its log, parsed once. */
export interface TopicSettings {
  readonly maxMessageBytes: number;
  readonly logAppendTime: boolean;
  readonly compacted: boolean;
  readonly deletes: boolean;
  readonly timestampBeforeMaxMs: number;
  readonly timestampAfterMaxMs: number;
  /** Undefined keeps whatever the producer chose. */
  readonly compression: Compression | undefined;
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
export function validateTopicConfigs(
  configs: Iterable<{ name: string; value: string | null }>,
): Record<string, string> {
  const overrides: Record<string, string> = {};
  for (const { name, value } of configs) {
    const domain = TOPIC_CONFIGS.get(name)?.domain;
    if (!domain) throw invalid(`Unknown topic config ${excerpt(name)}.`);
    const normal = value === null ? undefined : domain.normalize(value.trim());
    if (normal === undefined) throw invalid(`${name} must be ${domain.expected}, not ${excerpt(value)}.`);
    overrides[name] = normal;
  }
  if (BigInt(valueOf(overrides, 'min.compaction.lag.ms')) > BigInt(valueOf(overrides, 'max.compaction.lag.ms'))) {
    throw invalid('min.compaction.lag.ms must not exceed max.compaction.lag.ms.');
  }
  return overrides;
}

/** `overrides` must be in normal form. Topics without any share one object. */
export function topicSettings(overrides: ConfigOverrides): TopicSettings {
  return Object.keys(overrides).length === 0 ? DEFAULT_SETTINGS : parseSettings(overrides);
}

const DEFAULT_SETTINGS = Object.freeze(parseSettings({}));

function parseSettings(overrides: ConfigOverrides): TopicSettings {
  const deletes = valueOf(overrides, 'cleanup.policy').includes('delete');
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
    logAppendTime: valueOf(overrides, 'message.timestamp.type') === 'LogAppendTime',
    compacted: valueOf(overrides, 'cleanup.policy').includes('compact'),
    timestampBeforeMaxMs: Number(valueOf(overrides, 'message.timestamp.before.max.ms')),
    timestampAfterMaxMs: Number(valueOf(overrides, 'message.timestamp.after.max.ms')),
    compression: COMPRESSIONS[valueOf(overrides, 'compression.type')],
  };
}

function valueOf(overrides: ConfigOverrides, name: string): string {
  return overrides[name] ?? TOPIC_CONFIGS.get(name)!.defaultValue!;
}

function invalid(message: string): KafkaError {
  return new KafkaError(ErrorCode.INVALID_CONFIG, message);
}

/** A client's string may be as long as a message can be, so a message quotes only its start. */
function excerpt(text: string | null): string {
  return JSON.stringify(text !== null && text.length > 100 ? `${text.slice(0, 100)}…` : text);
}
