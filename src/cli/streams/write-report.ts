// Says what a producer has written, and after a failure what it has not.
import type { Producer } from '../../client/produce/producer.ts';
import { RecordRefused, type Batch } from '../../client/produce/sender.ts';
import { ErrorCode } from '../../protocol/errors.ts';
import { VarveError } from '../../system/errors.ts';
import { formatCount } from '../output.ts';

/** What the producer's tags count: lines of the input, or records of a replay. */
export type Unit = 'line' | 'record';

const CURES: Record<number, string> = {
  [ErrorCode.MESSAGE_TOO_LARGE]: 'Add --compression zstd, or raise max.message.bytes with "varve topics set".',
  [ErrorCode.INVALID_TIMESTAMP]:
    'Check that its time is in milliseconds, or widen message.timestamp.after.max.ms or .before.max.ms with "varve topics set".',
};

function capital(unit: Unit): string {
  return unit[0]!.toUpperCase() + unit.slice(1);
}

export function remarksOn({ target, sender }: Producer, topic: string, keepsTimes: boolean): string[] {
  const remarks = target.isNew ? [`Created ${topic} with ${formatCount(target.partitionCount, 'partition')}.`] : [];
  if (keepsTimes && sender.wasRestamped) {
    remarks.push(
      `${topic} replaced the records' times with its own. To keep them, set its message.timestamp.type to CreateTime.`,
    );
  }
  return remarks;
}

/** The round that failed may have got further in some partitions than in others. */
function describeRound({ rounds: [round] }: Producer, unit: Unit, first: number, last: number): string {
  const span = first === last ? `${capital(unit)} ${first}` : `${capital(unit)}s ${first} to ${last}`;
  const heads = [...round!].map(([partition, [batch]]) => ({ partition, ...batch! }));
  const later = 'Nothing later was written.';
  if (heads.some(({ isInDoubt }) => isInDoubt)) {
    return `${span} may or may not be there, for want of the broker's answer: "varve replay" shows which. ${later}`;
  }
  const gaps = heads.map(({ partition, tags }) => `partition ${partition} from ${unit} ${tags[0]} on`);
  return `${span} were written, except those for ${gaps.join(', ')}. ${later}`;
}

function explain(cause: Error, unit: Unit): string {
  if (!(cause instanceof RecordRefused)) return cause.message;
  return `${capital(unit)} ${cause.tag} was refused. ${cause.message} ${CURES[cause.errorCode] ?? ''}`.trimEnd();
}

function firstTag(batches: Batch[]): number {
  return batches.reduce((first, { tags }) => Math.min(first, tags[0]!), Infinity);
}

/**
 * Waits for what the producer holds, and throws if it or `work` failed. `next` gives the tag of the first record that
 * was not handed to the producer, and `resume` the advice on going on from a tag.
 */
export async function finishWriting(
  producer: Producer,
  work: Promise<unknown>,
  { unit, next, resume }: { unit: Unit; next: () => number; resume: (tag: number) => string },
): Promise<void> {
  const [worked] = await Promise.allSettled([work]);
  const [finished] = await Promise.allSettled([producer.finish()]);
  const failed = finished.status === 'rejected' ? finished : worked;
  if (failed.status === 'fulfilled') return;
  const cause: unknown = failed.reason;
  if (!(cause instanceof VarveError || (cause instanceof Error && 'syscall' in cause))) throw cause;

  const unwritten = [...(producer.rounds[0]?.values() ?? [])].flat();
  const first = Math.min(firstTag(unwritten), next());
  const { written, lastWrittenTag } = producer.sender;
  const isClean = lastWrittenTag < first && !unwritten.some(({ isInDoubt }) => isInDoubt);
  const sentences = [explain(cause, unit)];
  if (isClean && written === 0) sentences.push('Nothing was written.');
  else if (isClean) {
    const done = `Everything before ${unit} ${first} was written (${formatCount(written, 'record')})`;
    sentences.push(`${done}, and nothing from there on.`, resume(first));
  } else {
    const last = unwritten.reduce((most, { tags }) => Math.max(most, tags.at(-1)!), lastWrittenTag);
    if (written > 0) sentences.push(`Everything before ${unit} ${first} was written.`);
    sentences.push(describeRound(producer, unit, first, last));
  }
  throw new VarveError(cause instanceof VarveError ? cause.kind : 'usage', sentences.join(' '));
}
