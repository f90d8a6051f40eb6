import assert from 'node:assert/strict';
import { ErrorCode, errorName } from '../../../src/protocol/errors.ts';
import { at } from '../model/audit.ts';
import { checkFetch, nextOffsetOf } from '../model/check-fetch.ts';
import type { Partition } from '../model/history.ts';
import { read } from '../model/survey.ts';
import type { Clients } from './client.ts';

const UNDER_FAULTS = /^(OFFSET_OUT_OF_RANGE|CORRUPT_MESSAGE|KAFKA_STORAGE_ERROR|NOT_LEADER_OR_FOLLOWER)$/;

/** Follows partitions, waits at their ends, and now and then jumps back. */
export function consume(clients: Clients): Promise<void> {
  const { world } = clients;
  const { dice } = world;
  const positions = new Map<Partition, number>();
  return clients.repeat(200, async (gateway) => {
    const target = clients.target();
    if (!target) return;
    const [topic, partition] = target;
    const offset = (dice.chance(0.6) ? positions.get(partition) : undefined) ?? dice.below(partition.endOffset + 1);
    const limits = { maxWaitMs: dice.oneOf([0, 1000]), partitionMaxBytes: dice.oneOf([1, 2000, 1 << 20]) };
    const reading = await read(world, gateway, target, { offset, isCommitted: dice.chance(0.5), ...limits });
    if (!reading) return;
    positions.delete(partition);
    const { errorCode } = reading.fetched;
    // A fault that strikes one read is over at the next, so the surveys show whether an error had a cause.
    assert(
      errorCode !== ErrorCode.CORRUPT_MESSAGE || world.mayMeetDamage,
      `${topic.name} is called damaged at ${offset}`,
    );
    if (!clients.succeeded('Fetch', errorName(errorCode), topic, UNDER_FAULTS)) return;
    at(`${topic.name}-${partition.index}`, () => checkFetch(topic, partition, reading));
    positions.set(partition, nextOffsetOf(reading));
    world.count('fetches checked');
  });
}
