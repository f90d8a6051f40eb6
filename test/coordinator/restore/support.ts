import { pino } from 'pino';
import * as api from '../../../src/protocol/generated/messages.ts';
import { openSite } from '../../offload/restore/support.ts';

/** How far a restore moves the leader epoch on. */
export const STEP = 2 ** 16;

/** A first broker with the topic `t`, and two ways to replace the present one. `said` collects what they log. */
export async function beginSite(t) {
  const site = await openSite(t);
  const first = await site.begin();
  const said: string[] = [];
  const logger = pino({}, { write: (line) => void said.push(JSON.parse(line).msg) });
  return {
    ...{ site, first, said },
    /** All that the old broker has not archived is lost. */
    takeOver: () => site.startRestored({ takeOver: true }, { logger }),
    replace: (old) => old.stop().then(() => site.startRestored({}, { logger })),
    restart: (old) => old.stop().then(() => site.start({ dataDir: old.dataDir }, { logger })),
  };
}

/** What OffsetForLeaderEpoch says of partition 0 of `t`. */
export async function endOf({ wire }, leaderEpoch: number, partition = 0) {
  const topics = [{ topic: 't', partitions: [{ partition, leaderEpoch }] }];
  const [answer] = (await wire.call(api.OffsetForLeaderEpoch, 4, { topics })).topics[0].partitions;
  return [answer.leaderEpoch, answer.endOffset];
}
