import type { ExtentReport } from '../../offload/extent-report.ts';
import { callAdmin } from '../admin/client.ts';
import type { AdminFlags } from '../flags.ts';
import { formatSize, note, show } from '../output.ts';

export interface SegmentsFlags extends AdminFlags {
  json?: boolean;
}

/** Widths are fixed, so that rows print as they arrive. */
function row(partition: string, offsets: string, size: string, tier: string, key: string): string {
  return `${partition.padEnd(9)}  ${offsets.padEnd(21)}  ${size.padStart(10)}  ${tier.padEnd(7)}  ${key}\n`;
}

export function extentsOf(admin: AdminFlags, topic: string): AsyncIterable<ExtentReport> {
  return callAdmin<ExtentReport>(admin, `/topics/${encodeURIComponent(topic)}/segments`);
}

export async function segments(topic: string, { json, ...admin }: SegmentsFlags): Promise<void> {
  let heading = row('PARTITION', 'OFFSETS', 'SIZE', 'TIER', 'KEY');
  for await (const extent of extentsOf(admin, topic)) {
    const { partition, baseOffset, endOffset, sizeBytes, tier, key } = extent;
    const line = row(String(partition), `${baseOffset}-${endOffset - 1}`, formatSize(sizeBytes), tier, key ?? '-');
    await show({ json }, extent, () => heading + line);
    heading = '';
  }
  if (heading) note(`The topic ${topic} holds no records.`);
}
