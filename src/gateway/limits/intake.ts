import { FrameBuffer, MAX_READ_BYTES } from '../../protocol/frame-buffer.ts';
import type { Session } from '../../security/session.ts';
import { borrowedBytes } from '../../system/buffer-pool.ts';
import { SMALL_BYTES, type Account } from './memory-budget.ts';

/** Holds a token that lists several hundred groups. */
const MAX_BYTES_BEFORE_SIGN_IN = 64 * 1024;
/** A client shows this much of a request before it may reserve memory for the rest. */
const EARNEST_BYTES = 16 * 1024;
/** While memory is ample, it may run this far ahead of the bytes, so that a frame of a few MiB is read into place. */
const AHEAD_FACTOR = 32;
/** The buffer of a connection's last frame serves its next, up to this size. */
const MAX_KEPT_BYTES = 8 * 1024 * 1024;

/** Receives one connection's requests, with memory from the budget. */
export class Intake {
  readonly frames = new FrameBuffer(MAX_BYTES_BEFORE_SIGN_IN);
  receivedBytes = 0;
  readonly #account: Account;
  readonly #session: Session;
  readonly #onRoom: () => void;
  #aheadBytes = 0;
  #reservedBytes = 0;
  #chargedBytes = 0;
  #isWaiting = false;

  /** `onRoom` is called when `mayRead` has become true. */
  constructor(account: Account, session: Session, onRoom: () => void) {
    this.#account = account;
    this.#session = session;
    this.#onRoom = onRoom;
  }

  received(sizeBytes: number): void {
    this.receivedBytes += sizeBytes;
    this.frames.received(sizeBytes);
  }

  /** Where the next request ends, or -1. Throws if it is too large for this client. */
  frameEnd(): number {
    const isSignedIn = this.#session.principal !== undefined;
    this.frames.maxFrameBytes = isSignedIn ? this.#account.budget.maxRequestBytes : MAX_BYTES_BEFORE_SIGN_IN;
    return this.frames.frameEnd();
  }

  consume(frameEnd: number): void {
    this.frames.consume(frameEnd);
    this.#aheadBytes = this.#reservedBytes = 0;
  }

  /** Whether there is memory for more of the request that is arriving. */
  mayRead(): boolean {
    const { heldBytes, wholeBytes, ownBytes } = this.frames;
    if (this.#isWaiting) return false;
    if (heldBytes === 0 || wholeBytes <= this.#aheadBytes) return true;
    const { budget } = this.#account;
    const earnedBytes = Math.min(AHEAD_FACTOR * heldBytes, Math.max(wholeBytes, MAX_READ_BYTES));
    const aheadBytes = Math.max(earnedBytes, Math.min(ownBytes, MAX_KEPT_BYTES));
    const isSignedIn = this.#session.principal !== undefined;
    if (isSignedIn && budget.isAmple(borrowedBytes(aheadBytes) - this.#chargedBytes)) {
      this.#aheadBytes = aheadBytes;
      return true;
    }
    this.#aheadBytes = 0;
    if (heldBytes < EARNEST_BYTES || (isSignedIn && wholeBytes <= SMALL_BYTES)) return true;
    // Whoever has not signed in waits with the largest requests, and so takes nothing from ordinary ones.
    return this.#reserve(wholeBytes, isSignedIn ? wholeBytes : Infinity);
  }

  /** The memory for the next read, of which at most `readBytes` come without asking. */
  space(readBytes: number): Buffer {
    const isSignedIn = this.#session.principal !== undefined;
    const space = this.frames.space(this.#aheadBytes, isSignedIn ? readBytes : Math.min(readBytes, EARNEST_BYTES));
    this.#charge();
    return space;
  }

  /** Gives back the memory of requests that were started between reads. */
  trim(): void {
    this.frames.trim(this.#aheadBytes);
    this.#charge();
  }

  release(): void {
    this.frames.release();
    this.#reservedBytes = 0;
    this.#charge();
  }

  #reserve(wholeBytes: number, rankBytes: number): boolean {
    const sizeBytes = borrowedBytes(wholeBytes);
    const take = (): void => {
      this.#isWaiting = false;
      this.#chargedBytes += sizeBytes;
      this.#reservedBytes = sizeBytes;
      this.#aheadBytes = wholeBytes;
      this.#charge();
    };
    const onGranted = (): void => (take(), this.#onRoom());
    this.#isWaiting = !this.#account.budget.reserve(this.#account, sizeBytes, rankBytes, onGranted);
    if (!this.#isWaiting) take();
    return !this.#isWaiting;
  }

  #charge(): void {
    const sizeBytes = Math.max(this.frames.ownBytes, this.#reservedBytes);
    this.#account.add(sizeBytes - this.#chargedBytes);
    this.#chargedBytes = sizeBytes;
  }
}
