// The first start after a restore: makes the coordinators' state safe for the clients that outlived the old broker.
import type { Logger } from 'pino';
import type { Catalog } from '../../catalog/catalog.ts';
import type { BrokerState, ProvenCommit } from '../../catalog/rows.ts';
import type { Log } from '../../storage/log.ts';
import type { Topics } from '../../storage/topics.ts';
import type { Clock } from '../../system/clock.ts';
import { messageOf, VarveError } from '../../system/errors.ts';
import type { Groups } from '../groups.ts';
import type { Peers } from '../peers/peers.ts';
import type { Guards } from '../transactions/guards.ts';
import { writeMarker } from '../transactions/markers.ts';
import type { Transactions } from '../transactions/transactions.ts';
import { clampOffsets } from './clamp-offsets.ts';
import { dismissMembers } from './dismiss-members.ts';

type Ended = Record<'committed' | 'aborted', number[]>;

interface Parts {
  catalog: Catalog;
  topics: Topics;
  log: Log;
  groups: Groups;
  guards: Guards;
  peers: Peers;
  transactions: Transactions;
  clock: Clock;
  logger: Logger;
}

function keyOf({ topicId, partition, producerId }: ProvenCommit): string {
  return `${topicId} ${partition} ${producerId}`;
}

/** Ends what the partitions have open, without a coordinator. Returns the producers for each outcome. */
async function endInPartitions(parts: Parts, provenCommits: ProvenCommit[]): Promise<Ended> {
  const { catalog, topics, log } = parts;
  const proven = new Set(provenCommits.map(keyOf));
  const ended: Ended = { committed: [], aborted: [] };
  for (const open of await catalog.openTransactions()) {
    const { topicId, partition: index, producerId } = open;
    const topic = await topics.byId(topicId);
    const partition = topic && (await log.partitions.get(topic, index));
    const known = partition?.knownProducers?.all.get(producerId);
    if (!partition || !known || known.transactionStart < 0) continue;
    const commits = proven.has(keyOf(open));
    // A higher epoch than the partition knows could shut the producer's coordinator out.
    const marker = { commits, coordinatorEpoch: Math.max(known.coordinatorEpoch, 0), bumpsEpoch: false };
    await writeMarker(parts, [partition.topic, index], { producerId, producerEpoch: known.epoch, ...marker });
    ended[commits ? 'committed' : 'aborted'].push(producerId);
  }
  return ended;
}

async function settle(parts: Parts, mayHaveLost: boolean, provenCommits: ProvenCommit[] | null): Promise<string> {
  const { groups, transactions, log } = parts;
  // This loads the groups either way, so that no marker waits for a shard that cannot be read.
  const dismissed = await groups.runOnAll((machine) => (mayHaveLost ? dismissMembers(machine) : 0));
  // In a running cluster's archive a coordinator's last word may concern another transaction than the one that a
  // partition has open, so its markers must find nothing left to end.
  const early = provenCommits && (await endInPartitions(parts, provenCommits));
  const known = await transactions.endAll();
  const strays = early ?? (await endInPartitions(parts, []));
  const committed = new Set([...known.committed, ...strays.committed]);
  const aborted = new Set([...known.aborted.filter((id) => !committed.has(id)), ...strays.aborted]);
  // After the markers, since a commit makes its offsets count.
  const clamped = await clampOffsets(parts);
  const counts = {
    'transactions committed': committed.size,
    'transactions aborted': aborted.size,
    'group offsets moved back': clamped,
    'group members that must join again': dismissed.reduce((sum, count) => sum + count, 0),
    'transactional ids whose producers must start anew': mayHaveLost ? await transactions.renewProducerIds() : 0,
  };
  await log.appender.synced();
  return Object.entries(counts)
    .map(([what, count]) => `${what}: ${count}`)
    .join(', ');
}

/** Runs before any client is served. A crash only repeats it, and a failure stops the coordinators. */
export async function settleRestore(parts: Parts, { restore, provenCommits }: BrokerState): Promise<void> {
  if (restore === null) return;
  try {
    const done = await settle(parts, restore === 'unclean', provenCommits);
    await parts.catalog.updateBrokerState({ restore: null, provenCommits: null });
    parts.logger.info(`First start after ${restore === 'unclean' ? 'an unclean' : 'a clean'} restore; ${done}`);
  } catch (cause) {
    parts.groups.stop();
    parts.peers.stop();
    await parts.transactions.stop();
    const problem = `The first start after a restore could not settle groups and transactions. ${messageOf(cause)}`;
    const cure =
      'It reads them from the archive: start again once that answers, or run "varve repair" if it is damaged.';
    throw new VarveError('unavailable', `${problem} ${cure}`, { cause });
  }
}
