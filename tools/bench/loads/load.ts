import type { Contender, Running } from '../contenders.ts';
import type { Limits } from '../generator/producer.ts';
import type { Tally } from '../stats.ts';

/** A load, set up on one broker. */
export interface Session {
  /** Comes before each run, and is not measured. */
  reset?(): Promise<void>;
  /** One round, or one second of the warm-up. */
  run(limits: Limits, tally: Tally): Promise<void>;
  /** Throws unless the broker holds what it acknowledged. Not measured. */
  verify(): Promise<void>;
  close?(): void;
}

/** What a load is measured in. */
export type Kind = 'bytes' | 'transactions' | 'rebalances';

export interface Load {
  name: string;
  kind: Kind;
  /** What it sends, and what its latency is the time of. */
  description: string;
  /** Whether a broker that can archive to S3 gets a MinIO for that. */
  usesS3?: boolean;
  /** The row's name where the contender's own would mislead, or null to leave the contender out. */
  label?(contender: Contender): string | null;
  open(broker: Running, roundBytes: number): Promise<Session>;
}

/** A `label` for the loads that compare Varve with stock Kafka alone. */
export function withoutFsync({ flushesEachWrite, label }: Contender): string | null {
  return flushesEachWrite ? null : label;
}
