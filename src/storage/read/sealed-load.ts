import type { ReadLimits } from '../tail.ts';
import { Gatherer, type Gathered } from './gatherer.ts';
import type { Borrow, Loans } from './loans.ts';
import type { Stream } from './stream.ts';
import { ExtentReplaced, type Piece, type Tiers } from './tiers.ts';

/** The pieces that a read may need, and the stream that they are from. */
export interface Plan {
  stream: Stream;
  pieces: Piece[];
}

export interface LoadRequest {
  offset: number;
  limits: ReadLimits;
  loans: Loans | undefined;
  planAgain(): Promise<Plan>;
}

/** A reply that is half full ends between two pieces, so that none has to be kept, and checked again, for the next. */
function isWorthStarting({ sizeBytes }: Piece, gatheredBytes: number, maxBytes: number): boolean {
  return gatheredBytes === 0 || gatheredBytes < maxBytes / 2 || gatheredBytes + sizeBytes <= maxBytes;
}

/** Gathers batches from pieces as they arrive, so that a reader who cannot wait still gets the first of them. */
export class SealedLoad {
  /** Fails only if there is nothing to take: what lies before a failure is still served. */
  readonly done: Promise<void>;
  /** Where the pieces end that it has asked for. */
  requestedTo = 0;
  readonly #tiers: Tiers;
  readonly #request: LoadRequest;
  readonly #gatherer: Gatherer;
  #isTaken = false;

  constructor(tiers: Tiers, plan: Plan, request: LoadRequest) {
    this.#tiers = tiers;
    this.#request = request;
    this.#gatherer = new Gatherer(request.offset, request.limits, request.loans);
    this.done = this.#gather(plan);
  }

  /** Ends the load. The downloads that it began go on into the cache. */
  take(): Gathered {
    this.#isTaken = true;
    return this.#gatherer.finish();
  }

  async #gather(plan: Plan): Promise<void> {
    const gatherer = this.#gatherer;
    const add = (bytes: Buffer, borrow: Borrow): boolean => !this.#isTaken && gatherer.add(bytes, borrow);
    try {
      for (const piece of this.#expect(plan)) {
        if (!isWorthStarting(piece, gatherer.sizeBytes, this.#request.limits.maxBytes)) break;
        if (await this.#tiers.withBatches(piece, gatherer.nextOffset, add)) continue;
        if (gatherer.nextOffset < piece.endOffset) this.#tiers.expect(piece, plan.stream, false);
        break;
      }
    } catch (error) {
      if (gatherer.sizeBytes > 0) return;
      if (!(error instanceof ExtentReplaced)) throw error;
      return this.#gather(await this.#request.planAgain());
    }
  }

  /** Asks for all that it will read at once, so that the reads are merged and run side by side. */
  #expect({ stream, pieces }: Plan): Piece[] {
    const { offset, limits } = this.#request;
    const first = pieces[0]!;
    // The offset may lie at the very end of a piece that does not start with it.
    const passedBytes = offset > first.baseOffset ? first.sizeBytes : 0;
    let wantedBytes = 0;
    let count = 0;
    for (const piece of pieces) {
      if (!isWorthStarting(piece, Math.max(wantedBytes - passedBytes, 0), limits.maxBytes)) break;
      this.#tiers.expect(piece, stream, true);
      this.requestedTo = piece.endOffset;
      wantedBytes += piece.sizeBytes;
      count++;
    }
    const wanted = pieces.slice(0, count);
    const firstBatchBytes = limits.atLeastOne ? Math.max(first.sizeBytes, wanted[1]?.sizeBytes ?? 0) : 0;
    this.#gatherer.capacityBytes = Math.min(wantedBytes, Math.max(limits.maxBytes, firstBatchBytes));
    return wanted;
  }
}
