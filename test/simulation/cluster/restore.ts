import { CATALOG_PATH, type Setup } from '../machine/machine.ts';
import { checkAllEnded, rollBack } from '../model/audit.ts';
import { Custody } from '../model/custody.ts';
import { isKnownBefore, type History, type Topic, type Transaction, type Write } from '../model/history.ts';
import type { Survey, TopicSurvey } from '../model/survey.ts';
import { restoreOn } from '../story/restore.ts';
import { Bucket } from '../world/bucket.ts';
import { Cluster } from './cluster.ts';

/** A transaction that `offload` had not reported may be torn, so each of its parts gets an outcome of its own. */
function loosen(part: { transaction?: Transaction }, archivedAt: number): void {
  const { transaction } = part;
  if (transaction?.commit && !isKnownBefore(transaction.commit, archivedAt))
    part.transaction = { ...transaction, commit: { askedAt: 0 } };
}

/** A restore moves an offset back to the end of what it has kept. */
function unclamp(writes: Write[], seen: string | undefined): void {
  const write = writes.find(({ value }) => value.replace(/\d+/, '') === seen?.replace(/\d+/, ''));
  if (write && parseInt(seen!) < parseInt(write.value)) write.value = seen!;
}

/** Gateways seal independently, so each partition and each group has a prefix of its own. */
function rollBackEach(history: History, survey: Survey): void {
  for (const topic of history.topics) {
    const found = survey.get(topic.name);
    const rollBackPart = (part: Partial<Topic>, offsets: TopicSurvey['offsets']) => {
      const topics = [{ ...topic, partitions: [], offsets: new Map(), ...part }];
      rollBack({ ...history, topics }, new Map(found && [[topic.name, { ...found, offsets }]]));
    };
    for (const partition of topic.partitions) {
      for (const batch of partition.batches.values()) loosen(batch, history.archivedAt);
      rollBackPart({ partitions: [partition] }, new Map());
    }
    for (const [group, writes] of topic.offsets) {
      const seen = found?.offsets.get(group);
      for (const write of writes) loosen(write, history.archivedAt);
      unclamp(writes, seen);
      rollBackPart({ offsets: new Map([[group, writes]]) }, new Map([[group, seen]]));
    }
  }
}

/** Copies the bucket and the history as they are at this moment. Returns a drill, which builds a cluster from that. */
export function prepareDrill(cluster: Cluster, isStopped = false): () => Promise<void> {
  const { world } = cluster;
  const bucket = new Bucket(cluster.setup.bucket.objects);
  const history = structuredClone(cluster.history);
  if (isStopped) history.archivedAt = world.next();
  const setup: Setup = { ...cluster.setup, bucket, custody: new Custody(world, bucket) };
  world.note('The bucket is copied for a drill');
  return async () => {
    const { disk } = await restoreOn(setup, !isStopped);
    const restored = new Cluster(setup, history, disk.find(CATALOG_PATH).database!).start(1 + world.dice.below(2));
    checkAllEnded(await restored.audit(isStopped ? rollBack : rollBackEach), world);
    await restored.turnOff(false);
    world.happened(`restore of a ${isStopped ? 'stopped' : 'running'} cluster`);
  };
}
