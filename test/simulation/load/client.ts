import assert from 'node:assert/strict';
import { errorName } from '../../../src/protocol/errors.ts';
import type { Gateway } from '../machine/gateway.ts';
import type { Partition, Topic } from '../model/history.ts';
import type { Site } from '../story/site.ts';

export const RETRIABLE =
  /^(REQUEST_TIMED_OUT|KAFKA_STORAGE_ERROR|NOT_ENOUGH_REPLICAS|NOT_LEADER|NOT_COORDINATOR|COORDINATOR_|CONCURRENT_TRANS)/;
const MAX_TRIES = 8;

export type Target = [Topic, Partition];

/** What the clients of one site have in common. */
export class Clients {
  readonly site: Site;
  isStopping = false;

  constructor(site: Site) {
    this.site = site;
  }

  get world() {
    return this.site.world;
  }

  get liveTopics(): Topic[] {
    return this.site.history.topics.filter(({ creation, deletion }) => creation.knownAt && !deletion);
  }

  target(): Target | undefined {
    const topic = this.world.dice.oneOf(this.liveTopics);
    return topic && [topic, this.world.dice.oneOf(topic.partitions)];
  }

  /** Takes steps until the load stops. They come in bursts, so that requests overlap. */
  async repeat(usualMs: number, step: (gateway: Gateway) => Promise<unknown>): Promise<void> {
    const { clock, dice } = this.world;
    for (let gateway; !this.isStopping && (gateway = await this.site.gateway());) {
      await step(gateway);
      await clock.sleep(dice.chance(0.6) ? dice.delay(3) : dice.below(5 * usualMs));
    }
  }

  /** Sends a request until its error is final, and returns that error's name. Returns nothing if it gives up. */
  async insist(
    send: (gateway: Gateway) => Promise<number | undefined>,
    tries = MAX_TRIES,
  ): Promise<string | undefined> {
    for (let gateway, waitMs = 10; tries-- > 0 && (gateway = await this.site.gateway()); waitMs *= 2) {
      const code = await send(gateway);
      if (code !== undefined && !RETRIABLE.test(errorName(code))) return errorName(code);
      if (tries > 0) await this.world.clock.sleep(waitMs);
    }
    return undefined;
  }

  /** Whether a request succeeded. Only the deletion of its topic excuses a refusal that is not `expected`. */
  succeeded(what: string, error: string | undefined, topic?: Topic, expected = /^$/): boolean {
    if (error === undefined || error === 'NONE') return error === 'NONE';
    assert(expected.test(error) || (topic?.deletion && error.startsWith('UNKNOWN_TOPIC')), `${what} got ${error}`);
    return false;
  }
}
