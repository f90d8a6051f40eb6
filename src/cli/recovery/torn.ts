import type { MayBeTorn, RaggedEnd, TornPart } from '../../coordinator/restore/ragged-end.ts';
import { formatCount } from '../output.ts';

function formatPart({ topic, partition, firstOffset, markerOffset, open }: TornPart): string {
  const facts = [];
  if (markerOffset !== undefined) {
    const records = firstOffset === undefined ? '' : `records from offset ${firstOffset}, `;
    facts.push(`${records}committed at offset ${markerOffset}`);
  }
  if (open) facts.push(`open from offset ${open.offset}, and will be ${open.commits ? 'committed' : 'aborted'}`);
  return `  ${topic} ${partition}: ${facts.join('; ') || 'its part may be missing'}\n`;
}

function formatTransaction({ transactionalId, producerId, producerEpoch, parts }: MayBeTorn): string {
  const id = transactionalId === undefined ? 'An unknown transactional id' : JSON.stringify(transactionalId);
  return `${id}, producer ${producerId}, epoch ${producerEpoch}\n${parts.map(formatPart).join('')}`;
}

export function formatRaggedEnd({ horizonMs, mayBeTorn, unreadCount }: RaggedEnd): string {
  const horizon = `The archive has all that any gateway took in before ${new Date(horizonMs).toISOString()}.`;
  const verdict =
    mayBeTorn.length === 0
      ? 'No transaction is found torn.'
      : 'These transactions committed around then or later, and may be torn:';
  const unread = `${formatCount(unreadCount, 'extent')} could not be read, and may hide more: run "varve verify".\n`;
  return `${horizon} ${verdict}\n${mayBeTorn.map(formatTransaction).join('')}${unreadCount > 0 ? unread : ''}`;
}
