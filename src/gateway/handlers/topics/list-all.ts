// Replies that tell of every topic. A few bytes ask for one, so it is built in steps, and only in memory that is granted.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { EncodedList, type ItemCodec } from '../../../protocol/encoded-list.ts';
import { ErrorCode, KafkaError } from '../../../protocol/errors.ts';
import type { ListedTopic } from '../../../storage/topic-listing.ts';
import type { Call, Services } from '../../handler.ts';

/** The most that any such reply takes for a topic beside its name, and for a partition. */
const TOPIC_BYTES = 32;
const PARTITION_BYTES = 40;
/** A step ends once it has this many. */
const PARTITIONS_PER_STEP = 10_000;

/** Gives the reply's items for some topics. */
export type Describe<Item> = (topics: ListedTopic[]) => Item[] | Promise<Item[]>;

async function* steps({ topics }: Services, { screen }: Call): AsyncGenerator<ListedTopic[]> {
  for await (const page of topics.pages()) {
    let [step, partitionCount] = [[] as ListedTopic[], 0];
    for (const topic of page) {
      if (screen?.sees?.(topic.name) === false) continue;
      step.push(topic);
      if ((partitionCount += topic.partitionCount) < PARTITIONS_PER_STEP) continue;
      yield step;
      await nextTurn();
      [step, partitionCount] = [[], 0];
    }
    yield step;
  }
}

/** Leaves out the topics that the call's screen hides. */
export async function listAll<Item>(
  codec: ItemCodec<Item>,
  describe: Describe<Item>,
  services: Services,
  call: Call,
): Promise<EncodedList<Item>> {
  const { limitBytes } = services.memoryBudget;
  let reservedBytes = 0;
  let waiting: Promise<void> | undefined;

  /** Gives up if it has to wait for more memory, since nothing is counted meanwhile. */
  async function attempt(): Promise<EncodedList<Item> | undefined> {
    const list = new EncodedList(codec, call.version);
    for await (const step of steps(services, call)) {
      const needBytes = step.reduce(
        (sum, { name, partitionCount }) => sum + TOPIC_BYTES + name.length + partitionCount * PARTITION_BYTES,
        list.sizeBytes,
      );
      if (needBytes > reservedBytes) {
        reservedBytes = Math.max(needBytes, 2 * reservedBytes);
        if ((waiting = call.memory.reserve(reservedBytes))) return undefined;
      }
      for (const item of await describe(step)) list.push(item);
      if (list.sizeBytes > limitBytes) {
        throw new KafkaError(ErrorCode.POLICY_VIOLATION, 'a list of all topics takes more than --request-memory');
      }
    }
    return list;
  }

  for (;;) {
    const list = await attempt();
    if (list) return list;
    await waiting;
    if (call.signal.aborted) throw new KafkaError(ErrorCode.REQUEST_TIMED_OUT, 'it was waiting for memory');
  }
}
