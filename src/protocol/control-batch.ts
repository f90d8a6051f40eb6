// The marker that ends a producer's transaction in a partition.
import { Attribute, batchAttributes } from './batch.ts';
import { buildBatch } from './build-batch.ts';
import { RecordCursor } from './record-cursor.ts';

export interface Marker {
  commits: boolean;
  coordinatorEpoch: number;
}

export function isControl(bytes: Buffer, at = 0): boolean {
  return (batchAttributes(bytes, at) & Attribute.control) !== 0;
}

export function isTransactional(bytes: Buffer, at = 0): boolean {
  return (batchAttributes(bytes, at) & Attribute.transactional) !== 0;
}

export function buildMarker(
  producer: { producerId: number; producerEpoch: number },
  marker: Marker,
  nowMs: number,
): Buffer {
  // Each starts with its version, 0.
  const key = Buffer.from([0, 0, 0, Number(marker.commits)]);
  const value = Buffer.alloc(6);
  value.writeInt32BE(marker.coordinatorEpoch, 2);
  const { producerId, producerEpoch } = producer;
  const attributes = Attribute.control | Attribute.transactional;
  return buildBatch([{ key, value, timestamp: nowMs }], { producerId, producerEpoch, attributes });
}

export function readMarker(batch: Buffer): Marker {
  const record = new RecordCursor(batch);
  record.next();
  return { commits: record.key!.readInt16BE(2) === 1, coordinatorEpoch: record.value!.readInt32BE(2) };
}
