import type { Call } from '../../handler.ts';

/** Counts partitions against the client's `controller_mutation_rate`. It may wait, or throw a KafkaError. */
export type Mutate = (partitionCount: number) => Promise<void> | undefined;

/** `firstStrictVersion` is the API's first that knows THROTTLING_QUOTA_EXCEEDED. */
export function mutator({ throttle, version }: Call, firstStrictVersion: number): Mutate {
  return (partitionCount) => throttle?.mutate(partitionCount, version >= firstStrictVersion);
}
