import test from 'ava';
import { Compression } from '../../src/protocol/batch.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { TOPIC_CONFIGS } from '../../src/storage/topic-config-table.ts';
import { topicSettings, validateTopicConfigs } from '../../src/storage/topic-config.ts';

const validate = (configs: Record<string, string | null>) =>
  validateTopicConfigs(Object.entries(configs).map(([name, value]) => ({ name, value })));

test('every default is valid and in normal form', (t) => {
  for (const [name, { defaultValue }] of TOPIC_CONFIGS) {
    if (defaultValue !== null) t.deepEqual(validate({ [name]: defaultValue }), { [name]: defaultValue });
  }
});

test('values take the form in which Kafka describes them', (t) => {
  for (const [name, given, normal] of [
    ['retention.ms', ' +05 ', '5'],
    ['retention.ms', '9223372036854775807', '9223372036854775807'],
    ['retention.bytes', '-77', '-77'],
    ['preallocate', 'TRUE ', 'true'],
    ['compression.type', ' gzip', 'gzip'],
    ['cleanup.policy', 'compact , delete', 'compact,delete'],
    ['cleanup.policy', 'compact,compact', 'compact'],
    ['cleanup.policy', '', ''],
    ['min.cleanable.dirty.ratio', '1', '1.0'],
    ['min.cleanable.dirty.ratio', '.25f', '0.25'],
    ['min.cleanable.dirty.ratio', '0.0001', '1.0E-4'],
    ['leader.replication.throttled.replicas', '0:1, 1:1', '0:1,1:1'],
    ['leader.replication.throttled.replicas', '*', '*'],
  ] as const) {
    t.deepEqual(validate({ [name]: given }), { [name]: normal });
  }
});

test('a bad name or value is refused with a message that names the config', (t) => {
  for (const [name, value] of [
    ['no.such.config', '1'],
    ['constructor', '1'],
    ['retention.ms', null],
    ['retention.ms', ''],
    ['retention.ms', '1.0'],
    ['retention.ms', '-2'],
    ['retention.ms', '9223372036854775808'],
    ['max.message.bytes', '2147483648'],
    ['segment.bytes', '1000'],
    ['compression.gzip.level', '-0'],
    ['compression.type', 'none'],
    ['preallocate', 'yes'],
    ['cleanup.policy', 'Compact'],
    ['cleanup.policy', 'compact,'],
    ['min.cleanable.dirty.ratio', '1.1'],
    ['min.cleanable.dirty.ratio', '0.5x'],
    ['leader.replication.throttled.replicas', '*,0:1'],
  ] as const) {
    t.throws(() => validate({ [name]: value }), { code: ErrorCode.INVALID_CONFIG, message: new RegExp(name) });
  }
});

test('the message stays short however long the input is', (t) => {
  const long = '9'.repeat(32767);
  t.true(t.throws(() => validate({ [long]: '1' })).message.length < 200);
  t.true(t.throws(() => validate({ 'retention.ms': long })).message.length < 200);
});

test('the compaction lags must not cross', (t) => {
  t.throws(() => validate({ 'min.compaction.lag.ms': '5', 'max.compaction.lag.ms': '4' }), {
    code: ErrorCode.INVALID_CONFIG,
  });
  t.notThrows(() => validate({ 'min.compaction.lag.ms': '5', 'max.compaction.lag.ms': '5' }));
});

test('topics without overrides share the default settings', (t) => {
  t.is(topicSettings({}), topicSettings({}));
  t.like(topicSettings({}), {
    maxMessageBytes: 1048588,
    logAppendTime: false,
    compacted: false,
    timestampBeforeMaxMs: 2 ** 63,
    timestampAfterMaxMs: 3_600_000,
    compression: undefined,
  });
});

test('settings follow the overrides', (t) => {
  const overrides = validate({
    'max.message.bytes': '100',
    'message.timestamp.type': 'LogAppendTime',
    'cleanup.policy': 'delete, compact',
    'message.timestamp.before.max.ms': '1',
    'message.timestamp.after.max.ms': '2',
    'compression.type': 'zstd',
  });
  t.like(topicSettings(overrides), {
    maxMessageBytes: 100,
    logAppendTime: true,
    compacted: true,
    timestampBeforeMaxMs: 1,
    timestampAfterMaxMs: 2,
    compression: Compression.zstd,
  });
  t.is(topicSettings({ 'compression.type': 'uncompressed' }).compression, Compression.none);
});
