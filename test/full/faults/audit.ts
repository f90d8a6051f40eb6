// Reads what the cluster holds over the bare protocol, so that no client under test vouches for itself.
import { committedBatches } from '../../../src/client/committed-batches.ts';
import { Connection } from '../../../src/client/connection.ts';
import { checkCode } from '../../../src/client/topic-client.ts';
import { Attribute, batchAttributes, batchBaseOffset, splitBatches } from '../../../src/protocol/batch.ts';
import { Fetch, FindCoordinator, Metadata, OffsetFetch } from '../../../src/protocol/generated/messages.ts';
import { recordsIn } from '../../support/records.ts';
import { GROUPS, PARTITIONS, roleOf, SOURCES, TOPICS, type Clients } from './clients.ts';
import { nameOf, type History, type Log, type Place } from './history.ts';

const SILENCE_MS = 30_000;

export async function withWire<Result>(address: string, use: (wire: Connection) => Promise<Result>) {
  const wire = await Connection.open(address);
  wire.socket.setTimeout(SILENCE_MS, () => wire.close());
  return use(wire).finally(() => wire.close());
}

/** Every partition, with its leader's address if it has one. */
export async function leaders(address: string) {
  const request = { topics: TOPICS.map((name) => ({ name })), allowAutoTopicCreation: false };
  const { brokers, topics } = await withWire(address, (wire) => wire.call(Metadata, 12, request));
  const addresses = new Map(brokers.map(({ nodeId, host, port }) => [nodeId, `${host}:${port}`]));
  return topics.flatMap(({ name: topic, errorCode, partitions }) => {
    checkCode(errorCode, `Describing ${topic}`);
    return partitions.map((each) => ({ topic, partition: each.partitionIndex, leader: addresses.get(each.leaderId) }));
  });
}

async function readLog(wire: Connection, { topic, partition }: Place): Promise<Log> {
  const log: Log = { topic, partition, records: [], stableOffset: Infinity, endOffset: Infinity };
  for (let fetchOffset = 0; fetchOffset < log.endOffset; fetchOffset = (log.records.at(-1)?.offset ?? -1) + 1) {
    const isOpen = fetchOffset >= log.stableOffset;
    const topics = [{ topic, partitions: [{ partition, fetchOffset, partitionMaxBytes: 8 << 20 }] }];
    const request = { maxWaitMs: 0, minBytes: 1, isolationLevel: Number(!isOpen), topics };
    const [fetched] = (await wire.call(Fetch, 12, request)).responses[0].partitions;
    checkCode(fetched.errorCode, `Reading ${nameOf(log)}`);
    log.stableOffset = Math.min(log.stableOffset, fetched.lastStableOffset);
    log.endOffset = Math.min(log.endOffset, fetched.highWatermark);
    const shown = new Set([...committedBatches(fetched)].map((batch) => batchBaseOffset(batch)));
    for (const batch of splitBatches(fetched.records)) {
      const settled = shown.has(batchBaseOffset(batch)) ? 'committed' : 'aborted';
      const state = batchAttributes(batch) & Attribute.control ? 'marker' : isOpen ? 'open' : settled;
      for (const { offset, key: id } of recordsIn(batch))
        if (offset < log.endOffset) log.records.push({ offset, id, state });
    }
  }
  return log;
}

async function offsetsOf(address: string, groupId: string) {
  const found = await withWire(address, (wire) => wire.call(FindCoordinator, 3, { key: groupId, keyType: 0 }));
  checkCode(found.errorCode, `Finding the coordinator of ${groupId}`);
  const request = {
    groupId,
    topics: SOURCES.map((name) => ({ name, partitionIndexes: PARTITIONS })),
    requireStable: true,
  };
  const { topics } = await withWire(`${found.host}:${found.port}`, (wire) => wire.call(OffsetFetch, 7, request));
  // One that a transaction holds comes as -1.
  return Object.fromEntries(
    topics.flatMap(({ name, partitions }) =>
      partitions.map((each) => [nameOf({ topic: name, partition: each.partitionIndex }), Number(each.committedOffset)]),
    ),
  );
}

/** It throws if a partition cannot be read just now. */
export async function audit(address: string, { events, names }: Clients): Promise<History> {
  const logs: Log[] = [];
  for (const { leader, ...place } of await leaders(address)) {
    if (!leader) throw new Error(`${nameOf(place)} has no leader`);
    logs.push(await withWire(leader, (wire) => readLog(wire, place)));
  }
  const roles = names.map(roleOf);
  const readers: History['readers'] = names.flatMap((name) =>
    roleOf(name) === 'reader' ? { name, topics: TOPICS } : [],
  );
  for (const name of GROUPS.filter((group) => roles.includes(group)))
    readers.push({ name, topics: SOURCES, offsets: await offsetsOf(address, name) });
  return { events: [...events], logs, readers, copied: roles.includes('copier') ? SOURCES : [] };
}
