import type { RecordInput } from '../../protocol/build-batch.ts';
import type { RecordCursor } from '../../protocol/record-cursor.ts';

export type Content = Omit<RecordInput, 'timestamp'>;

/** The key, value and headers at a cursor, byte for byte, as views of its memory. */
export function copyOf(record: RecordCursor): Content {
  const headers = record.hasHeaders ? record.firstHeaders(Infinity).headers : undefined;
  return { key: record.key, value: record.value, headers };
}
