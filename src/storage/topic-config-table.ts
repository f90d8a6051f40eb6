import type { ConfigTable } from './config-edits.ts';
import {
  boolean,
  except,
  int,
  INT_MAX,
  list,
  long,
  LONG_MAX,
  oneOf,
  ratio,
  type Domain,
} from './topic-config-types.ts';

const NO_LIMIT = LONG_MAX;
const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const MIB = 1024 * 1024;
const MAX_ARRAY_BYTES = INT_MAX - 8n;

const policies = list('a list of compact and delete', (items) =>
  items.every((item) => item === 'compact' || item === 'delete'),
);
const replicas = list(
  '* or a list of PARTITION:BROKER',
  (items) => items.join() === '*' || items.every((item) => /^(\d+:\d+)?$/.test(item)),
);
const codecs = oneOf('producer', 'uncompressed', 'gzip', 'snappy', 'lz4', 'zstd');

type Row = [name: string, domain: Domain, defaultValue: string | number | bigint | boolean | null, brokerName?: string];

// Kafka 4.4's topic configs and defaults, but for retention.ms: nothing expires unless its topic asks.
const rows: Row[] = [
  ['cleanup.policy', policies, 'delete', 'log.cleanup.policy'],
  ['compression.gzip.level', except(int(-1n, 9n), '0'), -1, 'compression.gzip.level'],
  ['compression.lz4.level', int(1n, 17n), 9, 'compression.lz4.level'],
  ['compression.type', codecs, 'producer', 'compression.type'],
  ['compression.zstd.level', int(-131072n, 22n), 3, 'compression.zstd.level'],
  ['delete.retention.ms', long(0n), DAY_MS, 'log.cleaner.delete.retention.ms'],
  ['errors.deadletterqueue.group.enable', boolean, false],
  ['file.delete.delay.ms', long(0n), 60_000, 'log.segment.delete.delay.ms'],
  ['flush.messages', long(1n), NO_LIMIT, 'log.flush.interval.messages'],
  ['flush.ms', long(0n), NO_LIMIT],
  ['follower.replication.throttled.replicas', replicas, ''],
  ['index.interval.bytes', int(0n), 4096, 'log.index.interval.bytes'],
  ['internal.segment.bytes', int(-INT_MAX - 1n), null],
  ['leader.replication.throttled.replicas', replicas, ''],
  ['local.retention.bytes', long(-2n), -2, 'log.local.retention.bytes'],
  ['local.retention.ms', long(-2n), -2, 'log.local.retention.ms'],
  ['max.compaction.lag.ms', long(1n), NO_LIMIT, 'log.cleaner.max.compaction.lag.ms'],
  ['max.decompressed.message.bytes', int(1n, MAX_ARRAY_BYTES), MAX_ARRAY_BYTES, 'max.decompressed.message.bytes'],
  ['max.message.bytes', int(0n), MIB + 12, 'message.max.bytes'],
  ['message.timestamp.after.max.ms', long(0n), HOUR_MS, 'log.message.timestamp.after.max.ms'],
  ['message.timestamp.before.max.ms', long(0n), NO_LIMIT, 'log.message.timestamp.before.max.ms'],
  ['message.timestamp.type', oneOf('CreateTime', 'LogAppendTime'), 'CreateTime', 'log.message.timestamp.type'],
  ['min.cleanable.dirty.ratio', ratio, 0.5, 'log.cleaner.min.cleanable.ratio'],
  ['min.compaction.lag.ms', long(0n), 0, 'log.cleaner.min.compaction.lag.ms'],
  ['min.insync.replicas', int(1n), 1, 'min.insync.replicas'],
  ['preallocate', boolean, false, 'log.preallocate'],
  ['remote.copy.lag.bytes', long(-1n), -1, 'log.remote.copy.lag.bytes'],
  ['remote.copy.lag.ms', long(-1n), 0, 'log.remote.copy.lag.ms'],
  ['remote.log.copy.disable', boolean, false],
  ['remote.log.delete.on.disable', boolean, false],
  ['remote.storage.enable', boolean, false],
  ['retention.bytes', long(), -1, 'log.retention.bytes'],
  ['retention.ms', long(-1n), -1, 'log.retention.ms'],
  ['segment.bytes', int(BigInt(MIB)), 1024 * MIB, 'log.segment.bytes'],
  ['segment.index.bytes', int(4n), 10 * MIB, 'log.index.size.max.bytes'],
  ['segment.jitter.ms', long(0n), 0],
  ['segment.ms', long(1n), 7 * DAY_MS],
  ['unclean.leader.election.enable', boolean, false, 'unclean.leader.election.enable'],
];

export const TOPIC_CONFIGS: ConfigTable = new Map(
  rows.map(([name, domain, value, brokerName]) => [
    name,
    { domain, defaultValue: value === null ? null : String(value), brokerName },
  ]),
);
