// Faults and ranges of offsets, as the commands print them.
import type { OffsetRange } from '../../catalog/queries/verify.ts';
import type { Fault } from '../../offload/verify/events.ts';

export function formatRange({ topic, partition, baseOffset, endOffset }: OffsetRange): string {
  const offsets = endOffset - baseOffset === 1 ? `offset ${baseOffset}` : `offsets ${baseOffset}-${endOffset - 1}`;
  return `${topic} partition ${partition}, ${offsets}`;
}

export function formatFault({ kind, name, problem, goodCopy, affected, unreadable }: Fault): string {
  const lost = new Set(unreadable.map(formatRange));
  const lines = [
    ...[...lost].map((range) => `Unreadable: ${range}`),
    ...affected.map(formatRange).flatMap((range) => (lost.has(range) ? [] : [`Affected: ${range}`])),
  ];
  if (goodCopy) lines.push(`A good ${kind === 'object' ? 'local' : 'archived'} copy exists: ${goodCopy}`);
  else if (lost.size === 0 && (kind === 'object' || kind === 'file')) lines.push('Every record can still be read.');
  return [`${name}: ${problem}`, ...lines].join('\n  ') + '\n';
}
