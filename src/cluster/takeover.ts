// Fences gateways that have fallen silent, seals what their journals hold, and releases their slots.
import type { Catalog } from '../catalog/catalog.ts';
import { standsBack, type GatewayRow, type Pulse } from '../catalog/cluster-rows.ts';
import { entriesAreWhole, readFrameHeader, type Frame } from '../storage/journal/format.ts';
import { replayJournal } from '../storage/recovery.ts';
import { Cut } from '../storage/sealer.ts';
import { SegmentFiles } from '../storage/segment/segment-files.ts';
import type { Storage } from '../storage/storage.ts';
import { BackgroundTask } from '../system/background-task.ts';
import { alignUp, type Disk } from '../system/disk.ts';
import { VarveError } from '../system/errors.ts';
import { asBuffer } from '../system/memory.ts';
import { gatewaySealer, type SealingParts } from './gateway-sealer.ts';
import type { SlotPlacement } from './slot-placement.ts';

const READ_BYTES = 16 * 1024 * 1024;

type Parts = Omit<SealingParts, 'segmentFolder' | 'segmentIds'> & {
  storage: Storage;
  placement: SlotPlacement;
  disk: Disk;
};

interface Remains {
  /** The frames, back to back. Their positions are places in it. */
  ring: Buffer;
  frames: Frame[];
  /** The journal's own position after the last. */
  end: number;
}

/** A frame is written only after the one before it is durable, so a gap is damage. */
async function readRemains(catalog: Catalog, { epoch, nodeId, sealedPosition }: GatewayRow): Promise<Remains> {
  const pieces: Buffer[] = [];
  const frames: Frame[] = [];
  let end = sealedPosition;
  for (let page, at = 0; (page = await catalog.journalFrames(epoch, end, READ_BYTES)).length > 0;) {
    for (const bytes of page.map(asBuffer)) {
      const frame = readFrameHeader(bytes, epoch);
      if (frame?.previousEnd !== end || !entriesAreWhole(bytes, frame, epoch)) {
        const problem = `The journal of gateway ${nodeId} (epoch ${epoch}) is damaged at position ${end}`;
        throw new VarveError('damaged', `${problem}, so its partitions stay closed. Check the database.`);
      }
      pieces.push(bytes);
      frames.push({ ...frame, position: at });
      at += bytes.length;
      end = frame.position + alignUp(frame.sizeBytes);
    }
  }
  return { ring: Buffer.concat(pieces), frames, end };
}

/** Its connections go first, since a frozen one may hold a lock. */
export async function fence(catalog: Catalog, epoch: number, beat?: number): Promise<void> {
  await catalog.endSessions(epoch);
  await catalog.fenceGateway(epoch, beat);
}

export class Takeovers {
  readonly #parts: Parts;
  /** Apart, because fencing must not wait for the archive. */
  readonly #fencing: BackgroundTask;
  readonly #inheriting: BackgroundTask;
  /** By epoch, so that another attempt goes on where the last failed. */
  readonly #sealings = new Map<number, () => Promise<void>>();
  #silent: Pulse[] = [];

  constructor(parts: Parts) {
    this.#parts = parts;
    this.#fencing = new BackgroundTask('Fencing a silent gateway', () => this.#fenceSilent(), parts);
    this.#inheriting = new BackgroundTask('Taking over from a gateway', () => this.#inheritAll(), parts);
  }

  /** Says who is silent as of the last heartbeat. */
  note(silent: Pulse[]): void {
    this.#silent = silent;
    if (silent.length > 0) this.#fencing.wake();
  }

  /** Says that the view has changed. */
  wake(): void {
    this.#inheriting.wake();
  }

  async stop(): Promise<void> {
    await Promise.all([this.#fencing.stop(), this.#inheriting.stop()]);
  }

  async #fenceSilent(): Promise<boolean> {
    const { catalog, placement } = this.#parts;
    await Promise.all(this.#silent.splice(0).map(({ epoch, beat }) => fence(catalog, epoch, beat)));
    await placement.catchUp();
    return false;
  }

  async #inheritAll(): Promise<boolean> {
    const { view, epoch: own } = this.#parts.placement;
    const mayTake = ({ heir }: GatewayRow): boolean => heir === own || !standsBack(view, own);
    const fenced = view.gateways.filter(({ state }) => state === 'fenced').filter(mayTake);
    const outcomes = await Promise.allSettled(fenced.map(({ epoch }) => this.#inherit(epoch)));
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
    return false;
  }

  async #inherit(epoch: number): Promise<void> {
    const { catalog, placement, logger } = this.#parts;
    const gateway = epoch === placement.epoch ? undefined : await catalog.inherit(epoch);
    if (!gateway) return;
    if (!this.#sealings.has(epoch)) this.#sealings.set(epoch, await this.#prepare(gateway));
    await this.#sealings.get(epoch)!();
    this.#sealings.delete(epoch);
    await catalog.releaseGateway(epoch);
    logger.warn(`Took over from gateway ${gateway.nodeId} at ${gateway.host}:${gateway.port}, and released its slots`);
    await placement.catchUp();
  }

  async #prepare(gateway: GatewayRow): Promise<() => Promise<void>> {
    const { catalog, storage, disk, clock, placement } = this.#parts;
    // Its journal may name partitions that this gateway has not heard of yet.
    const [{ ring, frames, end }] = await Promise.all([readRemains(catalog, gateway), placement.catchUp()]);
    if (frames.length === 0) return () => Promise.resolve();
    const tail = await replayJournal({ catalog, topics: storage.topics, file: { ring }, clock }, frames);
    const cut = new Cut(tail.cut(end), end);
    const files = new SegmentFiles(disk, storage.segmentFolder, ring);
    const sealer = gatewaySealer({ ...this.#parts, ...storage }, gateway.epoch, files);
    return () => sealer.seal(cut);
  }
}
