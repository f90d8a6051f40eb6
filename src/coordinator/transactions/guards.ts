import type { Partition } from '../../storage/partition.ts';
import type { Sender } from './request.ts';

/** Stands for a producer's transaction in a partition, from before a remote coordinator is asked until its marker. */
export interface Guard extends Readonly<Sender> {
  readonly partition: Partition;
  state: 'asked' | 'verified' | 'ended';
  /** How many checks are under way. */
  askerCount: number;
}

/** A marker that has been admitted, and has no place in the journal yet. */
interface WaitingMarker {
  partition: Partition;
  producerId: number;
  coordinatorEpoch: number;
}

/** They belong to the partition in memory, so none outlives a move, during which a marker could pass unseen. */
export class Guards {
  /** By producer id, and one for each epoch and transactional id. */
  readonly #guards = new WeakMap<Partition, Map<number, Guard[]>>();
  readonly #waiting = new Set<WaitingMarker>();

  /** Permissions are for transactional ids, and anyone can name a producer id, so all must match. */
  find(partition: Partition, { transactionalId, producerId, producerEpoch }: Sender): Guard | undefined {
    const guards = this.#guards.get(partition)?.get(producerId);
    return guards?.find((guard) => guard.producerEpoch === producerEpoch && guard.transactionalId === transactionalId);
  }

  /** Comes before a check, and `release` after it. */
  take(partition: Partition, sender: Sender): Guard {
    const { transactionalId, producerId, producerEpoch } = sender;
    let guard = this.find(partition, sender);
    if (!guard) {
      guard = { partition, transactionalId, producerId, producerEpoch, state: 'asked', askerCount: 0 };
      const all = this.#guards.get(partition) ?? new Map<number, Guard[]>();
      this.#guards.set(partition, all.set(producerId, [...(all.get(producerId) ?? []), guard]));
    }
    guard.askerCount++;
    return guard;
  }

  release(guard: Guard, hasPassed: boolean): void {
    guard.askerCount--;
    if (guard.state !== 'asked') return;
    if (hasPassed) guard.state = 'verified';
    else if (guard.askerCount === 0) this.#remove(guard.partition, guard.producerId, (each) => each === guard);
  }

  /** Comes in the tick of a marker, which ends what the producer began with an epoch up to this one. */
  end(partition: Partition, producerId: number, epoch: number): void {
    if (!this.#guards.has(partition)) return;
    for (const guard of this.#remove(partition, producerId, (each) => each.producerEpoch <= epoch)) {
      guard.state = 'ended';
    }
  }

  /** Lets `coordinatorEpochOf` count a marker that its partition does not show yet. Returns what ends that. */
  expect(marker: WaitingMarker): () => void {
    this.#waiting.add(marker);
    return () => void this.#waiting.delete(marker);
  }

  /** That of the newest coordinator which has sent the partition a marker for this producer. */
  coordinatorEpochOf(partition: Partition, producerId: number): number {
    let epoch = partition.knownProducers?.all.get(producerId)?.coordinatorEpoch ?? -1;
    for (const each of this.#waiting) {
      if (each.partition === partition && each.producerId === producerId)
        epoch = Math.max(epoch, each.coordinatorEpoch);
    }
    return epoch;
  }

  #remove(partition: Partition, producerId: number, goes: (guard: Guard) => boolean): Guard[] {
    const all = this.#guards.get(partition);
    const guards = all?.get(producerId) ?? [];
    const kept = guards.filter((guard) => !goes(guard));
    if (kept.length > 0) all!.set(producerId, kept);
    else all?.delete(producerId);
    return guards.filter(goes);
  }
}
