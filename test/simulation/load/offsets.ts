import { OffsetCommit } from '../../../src/protocol/generated/messages.ts';
import type { Topic, Transaction, Write } from '../model/history.ts';
import { offsetValue } from '../model/survey.ts';
import type { Clients } from './client.ts';

/** Records a new offset for partition 0, and returns it with the topics of a request that commits it. */
export function nextOffset({ world }: Clients, topic: Topic, group: string, transaction?: Transaction) {
  const askedAt = world.next();
  const committedOffset = BigInt(world.dice.below(topic.partitions[0].endOffset + 1));
  const committed = { partitionIndex: 0, committedOffset, committedMetadata: `write ${askedAt}` };
  const write: Write = { askedAt, value: offsetValue(committed), transaction };
  topic.offsets.set(group, [...(topic.offsets.get(group) ?? []), write]);
  return { write, topics: [{ name: topic.name, partitions: [committed] }] };
}

export function commitOffsets(clients: Clients, groupId: string): Promise<void> {
  return clients.repeat(800, async () => {
    const [topic] = clients.target() ?? [];
    if (!topic) return;
    const { write, topics } = nextOffset(clients, topic, groupId);
    const error = await clients.insist(
      async (gateway) => (await gateway.call(OffsetCommit, 8, { groupId, topics }))?.topics[0].partitions[0].errorCode,
    );
    if (!clients.succeeded('OffsetCommit', error, topic)) return;
    write.knownAt ??= clients.world.next();
    clients.world.count('offsets committed');
  });
}
