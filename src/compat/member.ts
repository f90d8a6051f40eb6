import type { Consumer, ConsumerRunConfig, KafkaMessage } from 'kafkajs';
import { eventually } from './eventually.ts';

export type Received = KafkaMessage & { topic: string; partition: number };

/** A running consumer, and all that it has been given. */
export class Member {
  readonly consumer: Consumer;
  readonly received: Received[] = [];
  /** Its partitions by topic, as of the last rebalance. */
  assignment: Record<string, number[]> = {};
  memberId = '';
  crash: Error | undefined;
  readonly #signal: AbortSignal;

  constructor(consumer: Consumer, signal: AbortSignal) {
    this.#signal = signal;
    this.consumer = consumer;
    consumer.on(consumer.events.GROUP_JOIN, ({ payload }) => {
      this.assignment = payload.memberAssignment;
      this.memberId = payload.memberId;
    });
    consumer.on(consumer.events.CRASH, ({ payload }) => {
      if (!payload.restart) this.crash = payload.error;
    });
  }

  /** Resolves once it has joined its group. */
  run(config: ConsumerRunConfig): Promise<void> {
    return this.consumer.run({
      eachMessage: ({ topic, partition, message }) =>
        Promise.resolve(void this.received.push({ ...message, topic, partition })),
      ...config,
    });
  }

  /** Waits for at least `count` records, and returns all so far. */
  async take(count: number): Promise<Received[]> {
    await eventually(`${count} records`, () => this.crash ?? this.received.length >= count, this.#signal);
    if (this.crash) throw this.crash;
    return [...this.received];
  }
}
