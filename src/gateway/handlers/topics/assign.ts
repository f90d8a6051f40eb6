import type { Topic } from '../../../storage/topics.ts';
import { messageOf } from '../../../system/errors.ts';
import { sleep } from '../../../system/clock.ts';
import type { Services } from '../../handler.ts';

const WAIT_MS = 2000;
const POLL_MS = 20;

interface Assignment {
  partitionIndex: number;
  brokerIds: readonly number[];
}

/**
 * Moves new partitions to their first replicas, and waits a little for that. The partitions exist by now and any
 * gateway can serve them, so a failure is only logged.
 */
export async function assign(topic: Topic, assignments: readonly Assignment[], services: Services): Promise<void> {
  const { log, clock, logger } = services;
  const { placement } = log;
  const isAstray = ({ partitionIndex, brokerIds }: Assignment): boolean =>
    placement.leaderOf(topic, partitionIndex).nodeId !== brokerIds[0];
  const astray = assignments.filter(isAstray);
  try {
    await Promise.all(astray.map((each) => placement.move(topic, each.partitionIndex, each.brokerIds[0]!)));
  } catch (error) {
    return logger.warn(`Not every new partition of ${topic.name} is where it was assigned. ${messageOf(error)}`);
  }
  const deadlineMs = clock.now() + WAIT_MS;
  while (astray.some(isAstray) && clock.now() < deadlineMs) await sleep(clock, POLL_MS);
}
