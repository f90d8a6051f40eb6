import type { Logger } from 'pino';
import type { Marker } from '../../protocol/control-batch.ts';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { Topics } from '../../storage/topics.ts';
import { batched } from '../../system/batches.ts';
import type { GroupMemory } from '../group-memory.ts';
import type { Producer } from '../runtime/machine.ts';
import type { Shards } from '../runtime/runtime.ts';
import { commitOffsets, type Commit } from './commit.ts';
import { hideDeleted, onlyCommitted, readOffsets, type TopicOffsets, type TopicQuery } from './fetch.ts';
import type { Fetcher, OffsetHost } from './owner.ts';
import { deleteOffsets, type NamedPartition } from './removal.ts';

export interface FetchOptions {
  /** Marks the partitions whose offsets an open transaction may change. */
  requireStable?: boolean;
  fetcher?: Fetcher;
}

/** The group coordinator's requests that concern offsets. They reject as the others do. */
export class Offsets {
  readonly #shards: Shards<OffsetHost>;
  readonly #topics: Pick<Topics, 'byName' | 'byId'>;
  readonly #logger: Logger;
  readonly #memory: GroupMemory | undefined;
  /** Topics that are deleted together cost one look at each group. */
  readonly #forgetEverywhere = batched((topics: { id: string; name: string }[]) => {
    for (const partition of this.#shards.activePartitions) this.#inBackground(this.#forget(partition, topics));
    return Promise.resolve([]);
  });

  constructor(
    shards: Shards<OffsetHost>,
    parts: { topics: Pick<Topics, 'byName' | 'byId'>; logger: Logger },
    memory?: GroupMemory,
  ) {
    this.#memory = memory;
    this.#shards = shards;
    this.#topics = parts.topics;
    this.#logger = parts.logger;
  }

  /** The partition of `__consumer_offsets` that holds the group. */
  partitionOf(groupId: string): number {
    return this.#shards.partitionOf(groupId);
  }

  commit(commit: Commit): Promise<ErrorCode[]> {
    return this.#shards.run(commit.groupId, (host) =>
      commitOffsets(host, commit, () => this.#memory?.admitsCommit(host, commit) ?? true),
    );
  }

  /** Null asks for every offset that the group has. */
  async fetch(
    groupId: string,
    queries: readonly TopicQuery[] | null,
    { requireStable, fetcher }: FetchOptions = {},
  ): Promise<TopicOffsets[]> {
    const found = await this.#shards.run(groupId, (host) => {
      const refused = fetcher && host.ownerOf(groupId)?.admitFetch?.(fetcher);
      const pending = requireStable ? host.offsets.pendingOf(groupId) : undefined;
      return refused || readOffsets(host.offsets.of(groupId), queries, pending);
    });
    if (typeof found === 'number') throw new KafkaError(found);
    await hideDeleted(found, this.#topics);
    return queries ? found : onlyCommitted(found);
  }

  async delete(groupId: string, partitions: readonly NamedPartition[]): Promise<ErrorCode[]> {
    const outcomes = await this.#shards.run(groupId, (host) => deleteOffsets(host, groupId, partitions));
    if (typeof outcomes === 'number') throw new KafkaError(outcomes);
    return outcomes;
  }

  /** Ends a producer's transaction in one partition. Resolves once the marker has its place, or to what `refuse` says. */
  writeMarker(partition: number, producer: Producer, marker: Marker, refuse?: () => ErrorCode): Promise<ErrorCode> {
    return this.#shards.runAhead(partition, ({ context }) => {
      const refused = refuse?.() ?? ErrorCode.NONE;
      if (!refused) context.emitMarker(producer, marker);
      return refused;
    });
  }

  onTopicDeleted(topic: { id: string; name: string }): void {
    void this.#forgetEverywhere(topic);
  }

  /** Catches up with the topics that were deleted while the shard was not loaded. */
  onLoaded(partition: number): void {
    this.#inBackground(this.#forgetDeleted(partition));
  }

  async #forgetDeleted(partition: number): Promise<void> {
    for (const [id, name] of await this.#shards.runOn(partition, ({ offsets }) => offsets.topicNames())) {
      if (!(await this.#topics.byId(id))) await this.#forget(partition, [{ id, name }]);
    }
  }

  #forget(partition: number, topics: { id: string; name: string }[]): Promise<void> {
    return this.#shards.runOn(partition, ({ offsets, context }) => {
      // Tombstones need not be stored together, so any number of them fits.
      for (const tombstone of offsets.topicTombstones(topics)) context.emit([tombstone]);
    });
  }

  /** Reads hide a deleted topic's offsets anyway, and the shard's next load tries again to remove them. */
  #inBackground(cleanup: Promise<void>): void {
    cleanup.catch((error: unknown) => {
      if (error instanceof KafkaError) return;
      this.#logger.warn({ err: error }, 'could not remove the offsets of deleted topics');
    });
  }
}
