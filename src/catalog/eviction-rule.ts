// What one machine's disk and a gateway's cache both evict by.

export interface EvictionRule {
  /** The newest archived segments stay, up to this size. */
  keepBytes: number;
  /** No more is evicted once this much has been. */
  maxBytes?: number;
  /** Only the segments that hold some of this topic count. */
  topicId?: string;
}

interface Sized {
  sizeBytes: number;
}

export function totalBytes(segments: Sized[]): number {
  return segments.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
}

/** The fewest from the front that make up this much. */
export function firstBytes<Segment extends Sized>(segments: Segment[], wantedBytes: number): Segment[] {
  let count = 0;
  for (let sum = 0; sum < wantedBytes && count < segments.length; count++) sum += segments[count]!.sizeBytes;
  return segments.slice(0, count);
}
