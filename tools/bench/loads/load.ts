import type { Running } from '../contenders.ts';
import type { Limits } from '../generator/producer.ts';
import type { Tally } from '../stats.ts';

/** A load, set up on one broker. */
export interface Session {
  /** Comes before each `run`. Not measured. */
  prepare?(): Promise<void>;
  /** One round, or one second of the warm-up. */
  run(limits: Limits, tally: Tally): Promise<void>;
  /** Throws unless the broker holds what it acknowledged. Not measured. */
  verify(): Promise<void>;
  close?(): void;
}

/** What a load is measured in. */
export type Kind = 'bytes' | 'latency' | 'requests' | 'transactions' | 'rebalances' | 'compaction';

export interface Load {
  name: string;
  kind: Kind;
  /** What it sends, and what its latency is the time of. */
  description: string;
  /** Loads of one family run on the same brokers, one after another, and share their description. */
  family?: string;
  /** The aim, as a multiple of stock Kafka's speed. */
  target?: number;
  usesTls?: boolean;
  /** Departures from the brokers' defaults, which the description names. */
  varveArgs?: string[];
  kafkaSettings?: Record<string, number>;
  /** For a load whose first runs already warm a broker. */
  maxWarmSeconds?: number;
  /** Its clients keep sessions between rounds, which would time out on a frozen broker. */
  keepsSessions?: boolean;
  /** Whether Kafka with fsync runs it too. */
  meetsFsync?: boolean;
  open(broker: Running, roundBytes: number): Promise<Session>;
}
