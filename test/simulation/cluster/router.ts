// The part of a client that finds leaders and coordinators. To the load, it looks like one broker.
import { errorName } from '../../../src/protocol/errors.ts';
import { Fetch, FindCoordinator, Metadata } from '../../../src/protocol/generated/messages.ts';
import { within } from '../../../src/system/within.ts';
import { RETRIABLE } from '../load/client.ts';
import type { World } from '../world/world.ts';
import type { Host } from './host.ts';

const TIMEOUT_MS = 700;
const BACKOFF_MS = 400;
const TRANSACTION = 1;

type Place = { name: string; index: number } | { key: string; keyType: number };

/** Nothing for a request that any gateway serves. */
function placeOf(name: string, request): Place | undefined {
  if (/^(Produce|Fetch|ListOffsets|DeleteRecords)$/.test(name)) {
    const [topic] = request.topicData ?? request.topics;
    const [each] = topic.partitionData ?? topic.partitions;
    return { name: topic.name ?? topic.topic, index: each.index ?? each.partition ?? each.partitionIndex };
  }
  if (/Offset(Commit|Fetch)$/.test(name)) return { key: request.groupId, keyType: 0 };
  const key = request.transactionalId ?? request.v3AndBelowTransactionalId;
  return key ? { key, keyType: TRANSACTION } : undefined;
}

function isTurnedAway(value: unknown, name = ''): boolean {
  if (/errorCode$/i.test(name)) return RETRIABLE.test(errorName(value as number));
  if (typeof value !== 'object' || !value || ArrayBuffer.isView(value)) return false;
  return Object.entries(value).some(([inner, each]) => isTurnedAway(each, inner));
}

export class Router {
  readonly #world: World;
  readonly #hosts: Host[];
  /** Each producer, and each other kind of request, keeps its way until that fails. So some are out of date. */
  readonly #routes = new Map<string, Host>();

  constructor(world: World, hosts: Host[]) {
    this.#world = world;
    this.#hosts = hosts;
  }

  sleep(delayMs: number): Promise<void> {
    return this.#world.clock.sleep(delayMs);
  }

  anyHost(): Host {
    const { dice } = this.#world;
    return dice.oneOf(this.#hosts.filter(({ isOn }) => isOn)) ?? this.#hosts[0];
  }

  offload(evict = false): Promise<boolean> {
    return this.anyHost().gateway.offload(evict);
  }

  async call(api, version: number, request) {
    const { dice } = this.#world;
    const place = placeOf(api.name, request);
    const route = place ? JSON.stringify([api.name, request.producerId, place]) : 'any';
    // Only the gateway that has deleted a topic is sure to know of it at once.
    if (!place && api !== Metadata) this.#routes.delete(route);
    const host = this.#routes.get(route) ?? (await this.#find(place));
    // An operator always waits, so that no change of theirs overtakes an earlier one.
    const reply = host && (await this.#send(host, api, version, request, !place || dice.chance(0.5)));
    if (reply && !isTurnedAway(reply)) this.#routes.set(route, host);
    else {
      this.#routes.delete(route);
      await this.sleep(dice.below(BACKOFF_MS));
    }
    return reply;
  }

  async #find(place: Place | undefined): Promise<Host | undefined> {
    const asked = this.anyHost();
    if (!place) return asked;
    const at = (node) => this.#hosts.find(({ port }) => port === node?.port);
    if ('key' in place) return at(await this.#send(asked, FindCoordinator, 3, place));
    const reply = await this.#send(asked, Metadata, 12, { topics: [place], allowAutoTopicCreation: false });
    const [topic] = reply?.topics ?? [];
    if (topic?.errorCode) return asked;
    const leaderId = topic?.partitions.find(({ partitionIndex }) => partitionIndex === place.index).leaderId;
    return at(reply?.brokers.find(({ nodeId }) => nodeId === leaderId));
  }

  /** Unless it `isPatient`, it gives up on a gateway that is frozen. What that has begun goes on. */
  async #send(host: Host, api, version: number, request, isPatient = false) {
    const { life, gateway, cuts } = host;
    if (!life || life.isOver) return undefined;
    if (cuts.has('clients') || (life.isFrozen && !isPatient)) return this.sleep(TIMEOUT_MS);
    if (life.isFrozen) await life.unlessOver(life.pause(api.name, 0));
    const calling = gateway.call(api, version, request);
    while (!(await within(calling, TIMEOUT_MS, this.#world.clock))) if (life.isFrozen && !isPatient) return undefined;
    const reply = cuts.has('clients') ? undefined : await calling;
    return reply && api === Fetch && host.isFenced ? { ...reply, isFromPast: true } : reply;
  }
}
