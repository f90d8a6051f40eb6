import { Readable } from 'node:stream';
import test from 'ava';
import fc from 'fast-check';
import { Partitioners } from 'kafkajs';
import { lineBlocks, LineCursor, MAX_LINE_BYTES } from '../../../src/cli/streams/input-lines.ts';
import { readJsonRecord } from '../../../src/cli/streams/json-reader.ts';
import { parseEnd, parseStart, parseTime } from '../../../src/cli/streams/positions.ts';
import { Printer } from '../../../src/cli/streams/printer.ts';
import { partitionOfKey } from '../../../src/client/produce/partitioner.ts';
import { RangeCursor } from '../../../src/client/range-cursor.ts';
import { BatchField } from '../../../src/protocol/batch.ts';
import { buildBatch, type RecordInput } from '../../../src/protocol/build-batch.ts';
import { writeInt64 } from '../../../src/protocol/int64.ts';
import { parseIsoTime } from '../../../src/system/iso-time.ts';

// Far from UTC, so that a time read in the machine's zone shows.
process.env.TZ = 'Asia/Kolkata';

async function printed(record: RecordInput, isJson: boolean, offset = 0) {
  const output: Buffer[] = [];
  const printer = new Printer(isJson, async (bytes) => void output.push(Buffer.from(bytes)));
  const cursor = new RangeCursor({ partition: 12, start: 0, end: Infinity });
  const batch = buildBatch([record]);
  writeInt64(batch, offset, BatchField.baseOffset);
  for (cursor.open(batch); cursor.next();) printer.add(cursor);
  await printer.drain();
  return Buffer.concat(output);
}

async function linesOf(chunks: Iterable<Buffer>, isRaw = false) {
  const lines = [];
  for await (const block of lineBlocks(Readable.from(chunks), isRaw)) {
    for (const cursor = new LineCursor(block, isRaw); cursor.next();) lines.push(cursor.line()?.toString());
  }
  return lines.filter((line) => line !== undefined);
}

const awkward = fc.constantFrom(...'a"\\\n\0\x1f\x7f\x85\xa0é\u2028\ufeff\ufffd😀');
const bytes = fc
  .oneof(fc.uint8Array({ maxLength: 300, size: 'max' }), fc.string({ unit: awkward, maxLength: 20 }), fc.json())
  .map((each) => Buffer.from(each));
const field = fc.option(bytes);
const time = fc.oneof(fc.integer({ min: -2, max: 4e12 }), fc.maxSafeNat());

test('every record comes back from its JSON line as it was', async (t) => {
  const headers = fc.array(fc.record({ key: fc.oneof(bytes, fc.constant(Buffer.from('twice'))), value: field }), {
    maxLength: 4,
  });
  const record = fc.record({ key: field, value: field, headers, timestamp: time });
  const property = fc.asyncProperty(record, fc.nat(2 ** 31 - 1), fc.nat(1000), async (input, low, high) => {
    const offset = high * 1e9 + low;
    const line = new TextDecoder('utf-8', { fatal: true }).decode(await printed(input, true, offset));
    t.regex(line, /^\P{Control}+\n$/u);
    t.is(JSON.parse(line).offset, offset);
    const { key, value, headers, timeMs, partition } = readJsonRecord(line);
    t.deepEqual(
      { key, value, headers, timestamp: timeMs, partition },
      { ...input, headers: input.headers.map((each) => ({ ...each })), partition: 12 },
    );
    t.deepEqual(await printed(input, false), Buffer.concat([input.value ?? Buffer.alloc(0), Buffer.from('\n')]));
  });
  await fc.assert(property, { seed: 8, numRuns: 300 });
});

test('a value that grows past the output buffer when it is escaped comes whole', async (t) => {
  const value = Buffer.alloc(300_000, 1);
  t.true(readJsonRecord(`${await printed({ value, timestamp: 0 }, true)}`).value.equals(value));
});

test('JSON that is not a string is taken as it is written, with every digit', (t) => {
  const line = String.raw`{"key": 12345678901234567890, "headers":{"value":"x","n":7}, "value" : {"value":"\"},", "n":[1.10]} }`;
  const { key, value, headers } = readJsonRecord(line);
  t.deepEqual([`${key}`, `${value}`], ['12345678901234567890', String.raw`{"value":"\"},", "n":[1.10]}`]);
  t.deepEqual(
    headers.map((each) => `${each.key}=${each.value}`),
    ['value=x', 'n=7'],
  );
});

test('a field is found among strings that look like JSON, and among millions of escapes', (t) => {
  const nested = fc.jsonValue().map((value) => JSON.stringify([value, { value, 'a"\\': '"value":}' }], null, ' '));
  const check = (key: string, value: string) => {
    const entry = readJsonRecord(`{ "value":0, "key" : ${key} ,"v\\u0061lue":${value}}`);
    return entry.key?.toString() === key && entry.value?.toString() === value;
  };
  fc.assert(fc.property(nested, nested, check));
  t.true(check('1', `["${'\\n'.repeat(9_000_000)}"]`));
});

test('--time refuses a time before 1970, and does not move it', (t) => {
  t.is(parseTime('1970-01-01', '--time'), 0);
  t.throws(() => parseTime('1969-12-31', '--time'), { message: /from 1970 on/ });
});

test('a JSON line that could be misread is refused with its cause', (t) => {
  const cases = {
    '{"value":': /not JSON.*jq -c/,
    '{"value":NaN}': /no NaN/,
    '// a remark': /Remove comments/,
    '[1]': /not an object/,
    '{"price":1}': /"price".*leave out --json/,
    '{"key":"a"}': /no "value"/,
    '{"valueBase64":"a*b="}': /not Base64/,
    '{"value":"a","valueBase64":"YQ=="}': /both/,
    '{"value":"\\ud800"}': /surrogate/,
    '{"value":1,"time":1777636800}': /looks like seconds/,
    '{"value":1,"time":20260501}': /looks like a date/,
    '{"value":1,"headers":{"id":9007199254740993}}': /Write it as a string/,
    '{"value":1,"time":"01/02/2026"}': /"01\/02\/2026". Give a time/,
    '{"value":1,"partition":-1}': /whole number/,
    '{"value":1,"headers":["a"]}': /without a name/,
  };
  for (const [line, message] of Object.entries(cases)) t.throws(() => readJsonRecord(line), { message });
});

test('a time means the same instant in every way of writing it, and UTC if it names no zone', (t) => {
  const zone = fc.integer({ min: -14 * 60, max: 14 * 60 });
  const property = fc.property(
    fc.integer({ min: 0, max: 2e14 }),
    zone,
    fc.constantFrom('T', ' ', 't'),
    (timeMs, minutes, gap) => {
      const local = (shiftMinutes: number) =>
        new Date(timeMs + shiftMinutes * 60_000).toISOString().slice(0, -1).replace('T', gap);
      const offset = (minutes < 0 ? '-' : '+') + new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
      const texts = [
        local(0),
        `${local(0)}Z`,
        `${local(0)}999 UTC`,
        `${local(0)}+00`,
        local(minutes) + offset,
        local(minutes) + offset.replace(':', ''),
      ];
      t.deepEqual(
        texts.map(parseIsoTime),
        texts.map(() => timeMs),
      );
    },
  );
  fc.assert(property, { seed: 8, numRuns: 200 });
});

test('--from and --to take words, offsets and times, and refuse the rest', (t) => {
  const [day, now] = [Date.UTC(2028, 1, 29), 10_000_000];
  const texts = ['Earliest', 'latest', '2026', '2028-02-29', '2028-02-29 00:01', '1960-01-01', '2h ago', '-90s', 'now'];
  t.deepEqual(
    texts.map((text) => parseStart(text, now)),
    [
      'earliest',
      'latest',
      { offset: 2026 },
      ...[day, day + 60_000, 0, now - 7_200_000, now - 90_000, now].map((timeMs) => ({ timeMs })),
    ],
  );
  for (const text of [
    '',
    '-1',
    '1.5',
    '2h',
    '2026-02-29',
    '2026-13-01',
    '2026-05-01 24:00',
    '01/02/2026',
    '9'.repeat(20),
  ]) {
    t.throws(() => parseStart(text), { message: /--from must be/ });
    t.throws(() => parseEnd(text), { message: /--to must be/ });
  }
});

test("a key goes to the partition that kafkajs's Java-compatible partitioner picks", (t) => {
  const theirs = Partitioners.DefaultPartitioner();
  const property = fc.property(bytes, fc.integer({ min: 1, max: 50 }), (key, count) => {
    const partitionMetadata = Array.from({ length: count }, (_, partitionId) => ({ partitionId, leader: 0 }));
    t.is(partitionOfKey(key, count), theirs({ topic: 't', partitionMetadata, message: { key, value: null } } as never));
  });
  fc.assert(property, { seed: 8, numRuns: 300 });
});

test('a file gives the same lines however it was saved, and wherever a pipe cuts it', async (t) => {
  const lines = ['first', ' größer 😀 ', '{"a":1}'];
  const windows = `\ufeff${lines.join('\r\n')}\r\n`;
  const files = [
    ...[lines.join('\n'), `\n${lines.join('\n \t\n')}\n\n`, windows, `${windows}\x1a`, lines.join('\n\ufeff')].map(
      (text) => Buffer.from(text),
    ),
    Buffer.from(windows, 'utf16le'),
    Buffer.from(windows, 'utf16le').swap16(),
  ];
  for (const file of files) {
    for (const size of [1, 2, 3, 1000]) {
      const chunks = Array.from({ length: Math.ceil(file.length / size) }, (_, i) =>
        file.subarray(i * size, (i + 1) * size),
      );
      t.deepEqual(await linesOf(chunks), lines);
    }
  }
  t.deepEqual(await linesOf([Buffer.from('\ufeffa\r\n\n\0')], true), ['\ufeffa\r', '', '\0']);
});

test('what is not text, or has no line end in sight, is refused with its cause', async (t) => {
  const cases: [Buffer[], RegExp][] = [
    [[Buffer.from('größer\n', 'latin1')], /not UTF-8.*iconv.*--raw/],
    [[Buffer.from('a\nb\n', 'utf16le')], /UTF-16 without a byte order mark/],
    [[Buffer.from('\ufeffa\n', 'utf16le').subarray(0, 5)], /not valid UTF-16/],
    [[Buffer.from('a\rb\r')], /carriage return/],
    [[Buffer.from([0x1f, 0x8b, 8, 0])], /gzip/],
    [Array(MAX_LINE_BYTES / 2 ** 20 + 1).fill(Buffer.alloc(2 ** 20, 'x')), /longer than 64.0 MiB/],
  ];
  for (const [chunks, message] of cases) await t.throwsAsync(linesOf(chunks), { message });
});
