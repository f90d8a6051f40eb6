// Kafka's requests name a topic without its id. Peers add it, so that neither takes a deleted topic for its successor.
import type { Placement } from '../../storage/placement.ts';
import type { Topic, Topics } from '../../storage/topics.ts';

/** No topic's name has a slash. */
export function peerName({ name, id }: Topic): string {
  return `${name}/${id}`;
}

/** The topic that a peer means, if it has these partitions. The peer may have heard of a change first. */
export async function findPeerTopic(
  { topics, placement }: { topics: Pick<Topics, 'byName'>; placement: Placement },
  asked: string,
  indexes: readonly number[],
): Promise<Topic | undefined> {
  const find = async (): Promise<Topic | undefined> => {
    const topic = await topics.byName(asked.slice(0, asked.indexOf('/')));
    const isIt = topic && peerName(topic) === asked && indexes.every((index) => index < topic.partitionCount);
    return isIt ? topic : undefined;
  };
  return (await find()) ?? placement.settle().then(find);
}
