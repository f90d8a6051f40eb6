import type { World } from '../world.ts';

/** For each config, the values that both kinds of topic may be given. None makes records go away in the background. */
const FOR_LOGS: Record<string, string[]> = {
  'max.message.bytes': ['2000', '100000'],
  'message.timestamp.type': ['CreateTime', 'LogAppendTime'],
  'message.timestamp.before.max.ms': ['86400000'],
  'compression.type': ['producer', 'uncompressed', 'gzip', 'snappy', 'lz4', 'zstd'],
};

/** Good values and bad ones. */
const FOR_SPARES: Record<string, string[]> = {
  ...FOR_LOGS,
  'cleanup.policy': ['compact', 'delete', 'compact,delete', 'shred'],
  'retention.ms': ['-1', '60000', '-2', 'soon'],
  'retention.bytes': ['-1', '1000000', '1.5'],
  'segment.bytes': ['1048576', '5'],
  'segment.ms': ['60000', '0'],
  'min.insync.replicas': ['1', '2', '0'],
  'min.cleanable.dirty.ratio': ['0.25', '1.5'],
  'min.compaction.lag.ms': ['0', '5000'],
  'max.compaction.lag.ms': ['1000', '9223372036854775807', '9223372036854775808'],
  preallocate: ['true', 'false', 'maybe'],
  'leader.replication.throttled.replicas': ['*', '0:1', 'all'],
  'no.such.config': ['1'],
};

export const CONFIG_NAMES = Object.keys(FOR_SPARES);

function choose({ random }: World, values: Record<string, string[]>) {
  return random.some(Object.entries(values), 2).map(([name, each]) => ({ name, value: random.pick(each) }));
}

export function logChanges(world: World) {
  return choose(world, FOR_LOGS);
}

export function logConfigs(world: World) {
  // Kafka never compacts its newest segment, so the lag keeps Varve from compacting either.
  const compacted = [
    { name: 'cleanup.policy', value: 'compact' },
    { name: 'min.compaction.lag.ms', value: '864000000' },
  ];
  return [...(world.random.flip() ? logChanges(world) : []), ...(world.random.percent(20) ? compacted : [])];
}

export function anyChanges(world: World) {
  // Kafka 4 raised the least segment size.
  const configs = choose(world, FOR_SPARES).filter(({ name }) => !world.isOld || name !== 'segment.bytes');
  return configs.map(({ name, value }) => ({ name, value: world.random.nearlyAlways(value, null) }));
}

export function anyConfigs(world: World) {
  return world.random.flip() ? anyChanges(world) : [];
}
