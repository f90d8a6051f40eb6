import pLimit from 'p-limit';
import type { OpenPeer } from '../../coordinator/peers/link.ts';
import type { Log } from '../../storage/log.ts';
import type { Topic } from '../../storage/topics.ts';
import { sleep, type Clock } from '../../system/clock.ts';
import { isFailure, VarveError } from '../../system/errors.ts';
import { within } from '../../system/within.ts';
import { Decoder } from './decoder.ts';
import { FarSource } from './far-source.ts';
import { NearSource } from './near-source.ts';
import { Reading } from './reading.ts';
import type { Source } from './source.ts';

/** Each holds one chunk. Pages and tails have this many apart, so that a slow archive does not stop the tails. */
const PARALLEL_READINGS = 4;
const MAX_WAITING = 256;
const TIMEOUT_MS = 10_000;
const RETRY_MS = 100;
const MAX_UNSENT_BYTES = 96 * 1024 * 1024;

export interface ReaderParts {
  log: Log;
  openPeer: OpenPeer;
  clock: Clock;
}

export function deleted({ name }: Topic): VarveError {
  return new VarveError('missing', `The topic ${name} has been deleted.`);
}

function busy(): VarveError {
  return new VarveError('unavailable', 'Too many records are being browsed just now. Try again.');
}

/** Reads records for the admin port, from whichever gateway and tier, within bounds of memory and time. */
export class RecordReader {
  readonly #parts: ReaderParts;
  readonly #near: NearSource;
  readonly #far = new Map<number, FarSource>();
  readonly #decoder = new Decoder();
  readonly #queues = { page: pLimit(PARALLEL_READINGS), tail: pLimit(PARALLEL_READINGS) };
  #unsentBytes = 0;
  #isStopped = false;

  constructor(parts: ReaderParts) {
    this.#parts = parts;
    this.#near = new NearSource(parts.log);
  }

  /** `work` is begun again for as long as it fails as `unavailable` and there is time, so it must change nothing. */
  async run<Result>(kind: 'page' | 'tail', topic: Topic, work: (reading: Reading) => Promise<Result>): Promise<Result> {
    const { clock, log } = this.#parts;
    const queue = this.#queues[kind];
    const deadlineMs = clock.now() + TIMEOUT_MS;
    let failure = new VarveError('unavailable', 'The records did not come in time. Is the archive reachable?');
    const attempt = async (): Promise<Result> => {
      if (this.#isStopped || clock.now() >= deadlineMs) throw failure;
      return work(new Reading({ sourceOf: this.#sourceOf, decoder: this.#decoder, clock }, topic));
    };
    while (!this.#isStopped && clock.now() < deadlineMs) {
      if (queue.pendingCount >= MAX_WAITING) throw busy();
      try {
        const result = queue(attempt);
        if (await within(result, deadlineMs - clock.now(), clock)) return await result;
      } catch (error) {
        if (topic.deleted) throw deleted(topic);
        if (!isFailure(error, 'unavailable')) throw error;
        failure = error;
        if (!this.#isStopped) await Promise.all([sleep(clock, RETRY_MS), log.placement.settle()]);
      }
    }
    throw failure;
  }

  /** Counts a reply until the returned function is called. Throws if clients have left too much unread. */
  hold(sizeBytes: number): () => void {
    if (this.#unsentBytes + sizeBytes > MAX_UNSENT_BYTES) throw busy();
    this.#unsentBytes += sizeBytes;
    return () => {
      this.#unsentBytes -= sizeBytes;
      sizeBytes = 0;
    };
  }

  stop(): Promise<void> {
    this.#isStopped = true;
    for (const source of this.#far.values()) source.close();
    return this.#decoder.stop();
  }

  readonly #sourceOf = (topic: Topic, index: number): Source => {
    const { placement } = this.#parts.log;
    const { nodeId } = placement.leaderOf(topic, index);
    if (nodeId === placement.self.id) return this.#near;
    if (!this.#far.has(nodeId)) this.#far.set(nodeId, new FarSource({ ...this.#parts, placement }, nodeId));
    return this.#far.get(nodeId)!;
  };
}
