// Decides whether a produced batch may enter the log, and gives it the form in which it is stored.
import { Attribute, BATCH_HEADER_BYTES, BATCH_MAGIC, BATCH_PREFIX_BYTES, batchAttributes } from '../protocol/batch.ts';
import { batchBaseOffset, BatchField, batchMaxTimestamp, batchProducerId, batchSize } from '../protocol/batch.ts';
import { Compression, computeBatchCrc, updateBatchCrc } from '../protocol/batch.ts';
import { withRecords } from '../protocol/build-batch.ts';
import { inflateBriefly } from '../protocol/compression.ts';
import { ErrorCode, KafkaError } from '../protocol/errors.ts';
import { writeInt64 } from '../protocol/int64.ts';
import { RecordCursor } from '../protocol/record-cursor.ts';
import type { TopicSettings } from './topic-config.ts';

const NO_TIMESTAMP = -1;
/** The smallest length field that any of Kafka's record formats has. */
const MIN_LENGTH = 14;
/** Enough for a producer to see what is wrong, without a reply that grows with the batch. */
const MAX_RECORD_ERRORS = 1000;

export interface RecordError {
  batchIndex: number;
  batchIndexErrorMessage: string;
}

/** A refusal that names the records at fault. */
export class RecordsError extends KafkaError {
  readonly recordErrors: RecordError[];

  constructor(code: ErrorCode, recordErrors: RecordError[]) {
    super(code, recordErrors[0]?.batchIndexErrorMessage);
    this.recordErrors = recordErrors;
  }
}

function invalid(message: string): KafkaError {
  return new KafkaError(ErrorCode.INVALID_RECORD, message);
}

function corrupt(message: string): KafkaError {
  return new KafkaError(ErrorCode.CORRUPT_MESSAGE, message);
}

/** The size of the whole batch at `at`, or 0. Like Kafka, it overlooks a remainder that is only part of one. */
function wholeBatchSize(records: Buffer, at: number): number {
  if (records.length - at < BATCH_PREFIX_BYTES) return 0;
  const size = batchSize(records, at);
  if (size < BATCH_PREFIX_BYTES + MIN_LENGTH) throw corrupt('A batch is shorter than its header.');
  return size <= records.length - at ? size : 0;
}

/** The one batch that a partition's part of a Produce request must be. */
export function soleBatch(records: Buffer | null): Buffer {
  const size = records ? wholeBatchSize(records, 0) : 0;
  if (!records || size === 0) throw invalid('The request holds no whole batch for the partition.');
  const magic = records.readInt8(BatchField.magic);
  if (magic === 0 || magic === 1) throw invalid(`Record format ${magic} is not supported. Upgrade the client.`);
  if (magic !== BATCH_MAGIC) throw corrupt(`There is no record format ${magic}.`);
  if (size < BATCH_HEADER_BYTES) throw corrupt('A batch is shorter than its header.');
  if (size === records.length) return records;
  if (wholeBatchSize(records, size) > 0) throw invalid('A request may hold only one batch for a partition.');
  return records.subarray(0, size);
}

function checkSize({ length }: Buffer, { maxMessageBytes }: TopicSettings): void {
  if (length <= maxMessageBytes) return;
  const message = `The batch has ${length} bytes, and the topic's max.message.bytes is ${maxMessageBytes}.`;
  throw new KafkaError(ErrorCode.MESSAGE_TOO_LARGE, message);
}

function checkHeader(batch: Buffer, settings: TopicSettings): void {
  if (batchBaseOffset(batch) !== 0) throw invalid('The base offset of a produced batch must be 0.');
  checkSize(batch, settings);
  if (computeBatchCrc(batch) !== batch.readUInt32BE(BatchField.crc)) throw corrupt('The batch fails its CRC.');
  const count = batch.readInt32BE(BatchField.recordCount);
  if (count <= 0 || count !== batch.readInt32BE(BatchField.lastOffsetDelta) + 1) {
    throw invalid("The batch's record count and last offset delta disagree, or it is empty.");
  }
  if (batchAttributes(batch) & Attribute.control) throw invalid('Clients may not write control batches.');
  if (batchProducerId(batch) >= 0 && batch.readInt32BE(BatchField.baseSequence) < 0) {
    throw invalid('A batch with a producer id needs a sequence.');
  }
}

/** What a topic asks of each record at some moment. */
export interface RecordLimits {
  earliest: number;
  latest: number;
  needsKeys: boolean;
  /** Of a record in a compressed batch, once inflated. */
  maxRecordBytes: number;
}

export function recordLimits(settings: TopicSettings, nowMs: number): RecordLimits {
  return {
    earliest: settings.logAppendTime ? -Infinity : nowMs - settings.timestampBeforeMaxMs,
    latest: settings.logAppendTime ? Infinity : nowMs + settings.timestampAfterMaxMs,
    needsKeys: settings.compacted,
    maxRecordBytes: settings.maxInflatedRecordBytes,
  };
}

/** As in Kafka, the length that starts a record does not count. */
function checkInflatedSize({ encoded }: RecordCursor, limit: number): void {
  const sizeBytes = encoded.length - 1 - encoded.findIndex((byte) => byte < 0x80);
  if (sizeBytes <= limit) return;
  throw invalid(`A record inflates to ${sizeBytes} bytes, and the topic's max.decompressed.message.bytes is ${limit}.`);
}

/** Returns the highest time that the producer gave, and the memory of the records until anything else is inflated. */
export function checkRecords(batch: Buffer, limits: RecordLimits): { highest: number; bytes: Buffer } {
  const { earliest, latest, needsKeys, maxRecordBytes } = limits;
  const record = new RecordCursor(batch, inflateBriefly);
  const mayBeTooLarge = record.bytes !== batch && record.bytes.length > maxRecordBytes;
  let maxTimestamp = NO_TIMESTAMP;
  let faults: RecordError[] | undefined;
  let code: ErrorCode = ErrorCode.INVALID_RECORD;
  for (let index = 0; record.next(); index++) {
    const time = record.createTime;
    if (time > maxTimestamp) maxTimestamp = time;
    if (record.offsetDelta !== index) throw invalid(`Record ${index} has offset delta ${record.offsetDelta}.`);
    if (mayBeTooLarge) checkInflatedSize(record, maxRecordBytes);
    const lacksKey = needsKeys && record.keySize < 0;
    if (!lacksKey && ((time >= earliest && time <= latest) || time === NO_TIMESTAMP)) continue;
    const batchIndexErrorMessage = lacksKey
      ? 'A compacted topic takes no record without a key.'
      : `Timestamp ${time} is outside the topic's range, ${earliest} to ${latest}.`;
    if (!lacksKey) code = ErrorCode.INVALID_TIMESTAMP;
    if ((faults ??= []).push({ batchIndex: index, batchIndexErrorMessage }) === MAX_RECORD_ERRORS) break;
  }
  if (faults) throw new RecordsError(code, faults);
  return { highest: maxTimestamp, bytes: record.bytes };
}

/**
 * Throws Kafka's error for a bad batch. A good one is stored as it came, unless its topic names a codec or stamps the
 * time, or its header misstates its highest time. It may be changed in place. `passed` is the highest time that
 * `checkRecords` found, if that has run on another thread.
 */
export function checkBatch(batch: Buffer, settings: TopicSettings, nowMs: number, passed?: number): Buffer {
  checkHeader(batch, settings);
  const given = batchAttributes(batch);
  const codec = given & Attribute.compression;
  const compression = settings.compression ?? codec;
  const { highest, bytes } =
    passed === undefined || compression !== codec
      ? checkRecords(batch, recordLimits(settings, nowMs))
      : { highest: passed, bytes: batch };

  const timeType = settings.logAppendTime ? Attribute.logAppendTime : 0;
  const attributes = (given & ~(Attribute.compression | Attribute.logAppendTime)) | compression | timeType;
  const maxTimestamp = settings.logAppendTime ? nowMs : highest;
  if (attributes === given && maxTimestamp === batchMaxTimestamp(batch)) return batch;

  const records = codec === Compression.none ? batch.subarray(BATCH_HEADER_BYTES) : bytes;
  const stored =
    compression === codec ? batch : withRecords(batch, records, compression as Compression, settings.compressionLevel);
  checkSize(stored, settings);
  stored.writeInt16BE(attributes, BatchField.attributes);
  writeInt64(stored, maxTimestamp, BatchField.maxTimestamp);
  updateBatchCrc(stored);
  return stored;
}
