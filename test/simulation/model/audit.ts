// Holds a survey against the history.
import assert from 'node:assert/strict';
import type { World } from '../world/world.ts';
import { checkFetch, sightingsOf } from './check-fetch.ts';
import { endOf, isKnownBefore, placedBatches, settle } from './history.ts';
import type { Fact, History, Topic, Write } from './history.ts';
import type { Survey, TopicSurvey } from './survey.ts';

/** Puts the place at the front of a failure's message. */
export function at(place: string, check: () => void): void {
  try {
    check();
  } catch (error) {
    throw new Error(`${place}: ${(error as Error).message}`, { cause: error });
  }
}

function checkWrites(writes: Write[], value: string | undefined, moment: number): void {
  const index = writes.findIndex((write) => write.value === value);
  assert(index >= 0 || value === undefined, `No one wrote ${value}`);
  for (const later of writes.slice(index + 1).filter(({ knownAt }) => knownAt !== undefined)) {
    assert(later.transaction, `${later.value} is lost, and ${value} is in its place`);
    settle(later.transaction, false, moment);
  }
  if (index < 0) return;
  writes[index].knownAt ??= moment;
  if (writes[index].transaction) settle(writes[index].transaction, true, moment);
}

function auditTopic(topic: Topic, survey: TopicSurvey, moment: number): void {
  for (const partition of topic.partitions) {
    const { readings, isWhole } = survey.partitions[partition.index];
    for (const reading of readings) at(`${topic.name}-${partition.index}`, () => checkFetch(topic, partition, reading));
    for (const batch of isWhole ? partition.batches.values() : [])
      if (batch.baseOffset === undefined) batch.absentAt ??= moment;
  }
  at(`The config of ${topic.name}`, () => checkWrites(topic.settings, survey.setting, moment));
  for (const [group, value] of survey.offsets) {
    at(`The offset of ${group} in ${topic.name}`, () => checkWrites(topic.offsets.get(group)!, value, moment));
  }
}

export function audit(history: History, survey: Survey, moment: number): void {
  for (const topic of history.topics) {
    const found = survey.get(topic.name);
    if (found) {
      assert(!isKnownBefore(topic.deletion, moment), `The deleted topic ${topic.name} is back`);
      auditTopic(topic, found, moment);
    } else assert(topic.deletion || !isKnownBefore(topic.creation, moment), `The topic ${topic.name} is lost`);
  }
}

export function checkAllEnded(survey: Survey, { hasLastingDamage }: World): void {
  for (const [name, { partitions }] of hasLastingDamage ? [] : survey) {
    const isOpen = partitions.some(({ readings: [{ fetched }] }) => fetched.lastStableOffset < fetched.highWatermark);
    assert(!isOpen, `A transaction stays open in ${name}`);
  }
}

/** What a survey proves to have happened, apart from new topics, which may reach the archive ahead of their turn. */
function* witnesses(topic: Topic, survey: TopicSurvey): Generator<Fact | undefined> {
  for (const { index, batches, trims } of topic.partitions) {
    const { readings } = survey.partitions[index];
    for (const reading of readings) {
      for (const { id, isHidden } of sightingsOf(reading)) {
        yield batches.get(id);
        if (reading.isCommitted && !isHidden) yield batches.get(id)?.transaction?.commit;
      }
    }
    const expires = Math.min(topic.retentionMs, topic.retentionBytes) < Infinity;
    if (!expires) yield trims.find(({ offset }) => offset > 0 && offset === readings[0]?.fetched.logStartOffset);
  }
  yield topic.settings.slice(1).find(({ value }) => value === survey.setting);
  for (const [group, seen] of survey.offsets) {
    const write = topic.offsets.get(group)!.find(({ value }) => value === seen);
    yield write?.transaction?.commit ?? write;
  }
}

function factsOf(topic: Topic): (Fact | undefined)[] {
  const batches = topic.partitions.flatMap((partition) => [...partition.batches.values()]);
  const writes = [...batches, ...topic.settings, ...[...topic.offsets.values()].flat()];
  const trims = topic.partitions.flatMap((partition) => partition.trims);
  return [topic.creation, topic.deletion, ...trims, ...writes, ...writes.map((each) => each.transaction?.commit)];
}

/**
 * Cuts the history back to what a restore must have kept. That is one prefix: all that `offload` reported, and all that
 * was known before anything that the restored broker shows was even asked for. An audit then holds it to that.
 */
export function rollBack(history: History, survey: Survey): void {
  let frontier = history.archivedAt;
  for (const topic of history.topics) {
    const found = survey.get(topic.name);
    for (const fact of found ? witnesses(topic, found) : []) frontier = Math.max(frontier, fact?.askedAt ?? 0);
  }
  for (const { name, creation, deletion } of history.topics) {
    if (deletion && !survey.has(name) && isKnownBefore(creation, frontier))
      frontier = Math.max(frontier, deletion.askedAt);
  }
  for (const topic of history.topics) {
    for (const fact of factsOf(topic)) if (fact && !isKnownBefore(fact, frontier)) fact.knownAt = undefined;
    if (survey.has(topic.name) && topic.deletion?.knownAt === undefined) topic.deletion = undefined;
    for (const partition of topic.partitions) {
      for (const batch of partition.batches.values()) {
        if (batch.knownAt === undefined) batch.baseOffset = undefined;
        // It may have been absent by a trim or a compaction that the restore has undone.
        if (batch.absentAt! >= frontier) batch.absentAt = undefined;
      }
      partition.endOffset = Math.max(0, ...placedBatches(partition).map(endOf));
      for (const reading of survey.get(topic.name)?.partitions[partition.index].readings ?? []) {
        reading.knownEnd = partition.endOffset;
      }
    }
  }
}
