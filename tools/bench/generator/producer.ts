import { checkEndOffsets } from './checks.ts';
import { Identity } from './identity.ts';
import { Lane, type Errand } from './lane.ts';
import { batchOf, type Shape } from './shape.ts';
import { createTopic, eventually, Isolation, readEndOffsets, TOPIC } from './topic.ts';
import type { Endpoint } from './wire.ts';

/** As Kafka Streams' `commit.interval.ms` with exactly-once. */
export const TRANSACTION_MS = 100;

export async function verifyEnds(address: string, { topic, partitions, guarantee }: Shape, ends: number[]) {
  const check = async () =>
    checkEndOffsets(await readEndOffsets(address, partitions, Isolation.committed, topic), ends);
  // Kafka answers a commit before it writes the markers.
  await (guarantee === 'transactional' ? eventually(check) : check());
}

/** Sending stops at whichever comes first. */
export interface Limits {
  seconds: number;
  sizeBytes: number;
}

/** Writes one batch over and over, on several connections. */
export class Producer {
  readonly batch: Buffer;
  /** Offsets so far, by partition. */
  readonly acknowledged: number[];
  readonly #address: string;
  readonly #shape: Shape;
  readonly #lanes: Lane[] = [];

  /** Creates the topic too. Only the records go to `endpoint`. */
  static async open(address: string, shape: Shape, endpoint: Endpoint = address): Promise<Producer> {
    await createTopic(address, shape.partitions, shape.topic);
    const producer = new Producer(address, shape);
    const { batch, acknowledged } = producer;
    for (let index = 0; index < shape.connections; index++) {
      const transactionalId = shape.guarantee === 'transactional' ? `${shape.topic ?? TOPIC}-${index}` : null;
      const identity = shape.guarantee && (await Identity.open(address, batch, transactionalId));
      producer.#lanes.push(new Lane(endpoint, shape, index, batch, acknowledged, identity));
    }
    return producer;
  }

  private constructor(address: string, shape: Shape) {
    this.#address = address;
    this.#shape = shape;
    this.batch = batchOf(shape);
    this.acknowledged = new Array<number>(shape.partitions).fill(0);
  }

  /** Resolves when all that it sent is acknowledged. */
  async run(limits: Limits, observer: Omit<Errand, 'bytesLeft'> = {}): Promise<void> {
    const errand = { ...observer, bytesLeft: limits.sizeBytes };
    const stopAtMs = performance.now() + limits.seconds * 1000;
    const isTransactional = this.#shape.guarantee === 'transactional';
    await Promise.all(
      this.#lanes.map((lane) =>
        isTransactional ? this.#transact(lane, errand, stopAtMs) : lane.run(errand, stopAtMs),
      ),
    );
  }

  verify(): Promise<void> {
    return verifyEnds(this.#address, this.#shape, this.acknowledged);
  }

  close(): void {
    for (const lane of this.#lanes) lane.close();
  }

  async #transact(lane: Lane, errand: Errand, stopAtMs: number): Promise<void> {
    while (performance.now() < stopAtMs && errand.bytesLeft > 0) {
      await lane.identity!.begin(this.#shape.topic ?? TOPIC, lane.partitions);
      await lane.run(errand, Math.min(stopAtMs, performance.now() + TRANSACTION_MS));
      await lane.identity!.commit();
      // The marker takes an offset too.
      for (const partition of lane.partitions) this.acknowledged[partition]!++;
    }
  }
}
