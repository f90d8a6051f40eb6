// What a namespace's name and limits mean, for the transactions that enforce them.
import { formatSize } from '../system/format.ts';
import type { Usage } from './rows.ts';

/** A query that threw would fail all that share its transaction, so it returns this. */
export interface Refused {
  refusal: string;
}

/** The `tenant.namespace` of a topic `tenant.namespace.rest`, whether or not there is such a namespace. */
export function prefixOf(topicName: string): string | undefined {
  const end = topicName.indexOf('.', topicName.indexOf('.') + 1);
  return end < 0 ? undefined : topicName.slice(0, end);
}

/** The bounds of the names that start with `prefix` and a dot. A slash sorts next after a dot. */
export function rangeUnder(prefix: string): [from: string, before: string] {
  return [`${prefix}.`, `${prefix}/`];
}

export function noUsage(): Usage {
  return { topicCount: 0, partitionCount: 0, sizeBytes: 0 };
}

export function addUsage(sum: Usage, more: Usage, sign: 1 | -1 = 1): void {
  for (const field of ['topicCount', 'partitionCount', 'sizeBytes'] as const) sum[field] += sign * more[field];
}

const LIMITS = [
  ['topicCount', 'maxTopics', 'topics', '--max-topics', String],
  ['partitionCount', 'maxPartitions', 'partitions', '--max-partitions', String],
  ['sizeBytes', 'maxBytes', 'stored bytes', '--max-size', formatSize],
] as const;

/** Only what grows counts, so a namespace that is over one limit can still use the others. */
export function exceeds(
  name: string,
  entry: Readonly<Record<string, string>>,
  usage: Usage,
  growth: Partial<Usage>,
): Refused | undefined {
  for (const [field, setting, noun, flag, format] of LIMITS) {
    const [limit, more] = [Number(entry[setting] ?? Infinity), growth[field] ?? 0];
    if (more <= 0 || usage[field] + more <= limit) continue;
    const problem = `The namespace ${name} limits its ${noun} to ${format(limit)}`;
    const cure = `Delete a topic, or have an administrator run "varve namespaces set ${name} ${flag} …".`;
    return { refusal: `${problem}: it has ${format(usage[field])}, and this adds ${format(more)}. ${cure}` };
  }
  return undefined;
}
