// What an operator asks of a cluster, through any of its gateways.
import type { Catalog } from '../catalog/catalog.ts';
import { noTotals, SLOT_COUNT, type GatewayReport, type GatewayState } from '../catalog/cluster-rows.ts';
import type { ArchiveGuard } from '../offload/archive-guard.ts';
import type { OffloadRequest, OffloadResult } from '../offload/archive.ts';
import { formatAddress } from '../system/address.ts';
import { VarveError } from '../system/errors.ts';
import type { Member } from './member.ts';
import type { SlotPlacement } from './slot-placement.ts';

const OFFLOAD_MS = 60_000;

export interface GatewayStatus {
  nodeId: number;
  address: string;
  state: GatewayState;
  epoch: number;
  isSteward: boolean;
  /** It has lost the archive or its disk. */
  isStranded: boolean;
  slots: number;
  movedPartitions: number;
  /** Written and served. */
  bytesPerSecond: number;
}

interface Parts {
  catalog: Catalog;
  member: Member;
  placement: SlotPlacement;
  guard: ArchiveGuard;
}

export class ClusterOperations {
  readonly #parts: Parts;

  constructor(parts: Parts) {
    this.#parts = parts;
  }

  async gateways(): Promise<GatewayStatus[]> {
    const { catalog } = this.#parts;
    const [{ gateways, slots, steward, stranded }, reports] = await Promise.all([
      catalog.clusterView(),
      catalog.gatewayReports(),
    ]);
    return gateways
      .map(({ nodeId, host, port, state, epoch }) => {
        const own = slots.filter(({ owner }) => owner === epoch);
        const hashed = own.filter(({ id }) => id < SLOT_COUNT).length;
        return {
          ...{ nodeId, address: formatAddress(host, port), state, epoch, isSteward: epoch === steward },
          isStranded: stranded.includes(epoch),
          ...{ slots: hashed, movedPartitions: own.length - hashed },
          bytesPerSecond: own.reduce((sum, { id }) => sum + (reports.get(epoch)?.loads[id] ?? 0), 0),
        };
      })
      .sort((a, b) => a.nodeId - b.nodeId);
  }

  /** Passes on all that this gateway has, or with `undo` lets it take its share again. */
  async drain(undo: boolean): Promise<GatewayStatus> {
    const { member, placement } = this.#parts;
    await placement.catchUp();
    if (placement.state === 'leaving') throw new VarveError('unavailable', 'This gateway is stopping.');
    if (
      !undo &&
      !placement.view.gateways.some(({ epoch, state }) => state === 'serving' && epoch !== placement.epoch)
    ) {
      throw new VarveError('usage', 'No other gateway could take the partitions. Start one first.');
    }
    await member.become(undo ? 'serving' : 'draining');
    await member.spread();
    return (await this.gateways()).find(({ epoch }) => epoch === placement.epoch)!;
  }

  /** Returns once all that any gateway acknowledged before the call is in the archive. */
  async offload({ topic, evict, keepBytes = 0 }: OffloadRequest = {}): Promise<OffloadResult> {
    const { catalog, member, guard } = this.#parts;
    const before = await catalog.gatewayReports();
    await member.ask({ type: 'seal' }, OFFLOAD_MS);
    const { lastChange } = await catalog.archiveProgress();
    if (!(await member.poll(async () => (await catalog.archiveProgress()).lastPublished >= lastChange, OFFLOAD_MS))) {
      const cure = 'See the log of the steward, which "varve cluster" names.';
      throw new VarveError('unavailable', `No manifest was published within ${OFFLOAD_MS / 1000} s. ${cure}`);
    }
    await guard.check();
    if (evict) await member.ask({ type: 'evict', keepBytes, topicId: topic?.id }, OFFLOAD_MS);
    const result = noTotals();
    for (const [epoch, { totals }] of await catalog.gatewayReports()) {
      for (const name of Object.keys(result) as (keyof GatewayReport['totals'])[]) {
        result[name] += totals[name] - (before.get(epoch)?.totals[name] ?? 0);
      }
    }
    return result;
  }
}
