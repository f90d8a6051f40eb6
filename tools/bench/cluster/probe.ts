import { randomBytes } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Connection } from '../../../src/client/connection.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { Metadata, Produce } from '../../../src/protocol/generated/messages.ts';
import { formatAddress } from '../../../src/system/address.ts';
import { PRODUCE_VERSION } from '../generator/checks.ts';
import { withConnection } from '../generator/topic.ts';

export const PAUSE_MS = 10;
/** How often it asks for the leader while a write is not answered. */
export const DOUBT_MS = 50;
/** Small enough to stay in the journal. */
const FILL_BYTES = 250_000;
const GIVE_UP_MS = 60_000;

const batchOfSize = (sizeBytes: number) => buildBatch([{ timestamp: Date.now(), value: randomBytes(sizeBytes) }]);

/** Writes to a topic's one partition, a record at a time, and follows its leader as eagerly as a client could. */
export class Probe {
  readonly topic: string;
  /** The gateway that it asks for the leader. */
  witness: string;
  #leader: { address: string; connection: Promise<Connection> } | undefined;
  #lastOffset = -1;

  constructor(topic: string, witness: string) {
    this.topic = topic;
    this.witness = witness;
  }

  async locate() {
    const request = { topics: [{ name: this.topic }], allowAutoTopicCreation: false };
    const reply = await withConnection(this.witness, (connection) => connection.call(Metadata, 8, request));
    const nodes = reply.brokers.map(({ nodeId, host, port }) => ({ nodeId, address: formatAddress(host, port) }));
    return { nodes, leader: nodes.find(({ nodeId }) => nodeId === reply.topics[0]?.partitions[0]?.leaderId) };
  }

  async fill(sizeBytes: number): Promise<void> {
    const batch = batchOfSize(FILL_BYTES);
    for (let sent = 0; sent < sizeBytes; sent += FILL_BYTES) await this.#write(batch);
  }

  /** The longest time between two acknowledgements, from before the event until a write after it. */
  async longestGapMs(event: () => Promise<unknown>): Promise<number> {
    const batch = batchOfSize(10);
    await this.#write(batch);
    const state = { lastMs: performance.now(), longestMs: 0, isOver: false };
    const writeOn = async () => {
      for (let isLast = false; !isLast;) {
        await sleep(PAUSE_MS);
        isLast = state.isOver;
        await this.#write(batch);
        state.longestMs = Math.max(state.longestMs, performance.now() - state.lastMs);
        state.lastMs = performance.now();
      }
    };
    await Promise.all([writeOn(), event().finally(() => (state.isOver = true))]);
    return state.longestMs;
  }

  close(): void {
    this.#leader?.connection.then((connection) => connection.close()).catch(() => {});
    this.#leader = undefined;
  }

  async #write(batch: Buffer): Promise<void> {
    for (const deadlineMs = Date.now() + GIVE_UP_MS; Date.now() < deadlineMs; await sleep(PAUSE_MS)) {
      const offset = await this.#attempt(batch, deadlineMs);
      if (offset < 0) this.close();
      else if (offset <= this.#lastOffset) throw new Error(`${this.topic} gave offset ${offset} again`);
      else return void (this.#lastOffset = offset);
    }
    throw new Error(`${this.topic} took no write for ${GIVE_UP_MS / 1000} s`);
  }

  /** Returns -1 if it is refused, or its leader is replaced first. */
  async #attempt(records: Buffer, deadlineMs: number): Promise<number> {
    const address = this.#leader?.address ?? (await this.locate()).leader?.address;
    if (!address) return -1;
    this.#leader ??= { address, connection: Connection.open(address, 'bench') };
    const topicData = [{ name: this.topic, partitionData: [{ index: 0, records }] }];
    const answer = this.#leader.connection
      .then((connection) => connection.call(Produce, PRODUCE_VERSION, { acks: -1, timeoutMs: 30_000, topicData }))
      .then(({ responses }) => responses[0]!.partitionResponses[0]!)
      .then(({ errorCode, baseOffset }) => (errorCode === 0 ? baseOffset : -1))
      .catch(() => -1);
    do {
      const offset = await Promise.race([answer, sleep(DOUBT_MS)]);
      if (offset !== undefined) return offset;
    } while ((await this.locate()).leader?.address === address && Date.now() < deadlineMs);
    return -1;
  }
}
