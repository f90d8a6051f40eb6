import { Attribute, BatchField, Compression, updateBatchCrc } from '../../../../src/protocol/batch.ts';
import { buildBatch, type BatchOptions } from '../../../../src/protocol/build-batch.ts';
import { RECORD_TIME_MS } from '../normalise.ts';
import type { Random } from '../random.ts';
import type { World } from '../world.ts';

const FIRST_WITH_ZSTD = 7;
const DAY_MS = 86_400_000;
/** Records' times lie this close together, so that lookups by time meet ties and disorder. */
export const TIME_SPREAD_MS = 40;

function record(random: Random) {
  const text = () => Buffer.from(`${random.below(1000)}`.repeat(random.below(6)));
  return {
    key: random.nearlyAlways(Buffer.from(`k${random.below(4)}`), null),
    value: random.mostly(text(), null),
    headers: random.mostly([], [{ key: 'h', value: random.mostly(text(), null) }]),
    timestamp: RECORD_TIME_MS + random.below(TIME_SPREAD_MS),
  };
}

function edited(batch: Buffer, edit: (batch: Buffer) => unknown) {
  edit(batch);
  updateBatchCrc(batch);
  return batch;
}

type Build = (change?: object, options?: BatchOptions) => Buffer;

/** Each has one thing wrong with it, or at least unusual. */
const ODD_BATCHES: ((build: Build) => Buffer)[] = [
  () => Buffer.alloc(0),
  (build) => build().subarray(0, -3),
  (build) => Buffer.concat([build(), build()]),
  (build) => build().fill(0, BatchField.crc, BatchField.attributes),
  (build) => build().fill(1, BatchField.magic, BatchField.crc),
  (build) => build().fill(1, BatchField.length - 1, BatchField.length),
  (build) => edited(build(), (batch) => batch.writeInt32BE(9, BatchField.recordCount)),
  (build) => edited(build(), (batch) => batch.writeInt32BE(9, BatchField.lastOffsetDelta)),
  (build) => edited(build(), (batch) => batch.writeBigInt64BE(BigInt(RECORD_TIME_MS - 5), BatchField.maxTimestamp)),
  (build) => edited(build(), (batch) => (batch[BatchField.attributes + 1] |= Attribute.control)),
  (build) => build({ timestamp: RECORD_TIME_MS + DAY_MS }),
  (build) => build({ timestamp: RECORD_TIME_MS - 2 * DAY_MS }),
  (build) => build({ key: null }),
  (build) => build({ value: Buffer.alloc(3000) }, { compression: Compression.none }),
];

export function randomBatch({ random, isOld }: World, options: BatchOptions, version: number) {
  const mayBeZstd = version >= FIRST_WITH_ZSTD || (!isOld && random.percent(10));
  const records = Array.from({ length: 1 + random.below(3) }, () => record(random));
  const compression = random.flip() ? Compression.none : (random.below(mayBeZstd ? 5 : 4) as Compression);
  const build: Build = (change, more) =>
    buildBatch(records.with(-1, { ...records.at(-1)!, ...change }), { compression, ...options, ...more });
  const isFaulty = compression === Compression.zstd && version < FIRST_WITH_ZSTD;
  // Kafka 3 refuses a whole request for one bad batch, and is not the judge of Produce.
  return {
    count: records.length,
    records: isOld || random.percent(90) || isFaulty ? build() : random.pick(ODD_BATCHES)(build),
  };
}
