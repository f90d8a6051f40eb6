import { SMALL_BYTES, type Account } from './memory-budget.ts';

/** What one request holds of its connection's memory, from its start until its reply has been sent. */
export class RequestMemory {
  readonly #account: Account;
  readonly #signal: AbortSignal;
  #heldBytes = 0;
  #reservedBytes = 0;

  /** `signal` aborts when the connection's waits are cancelled. */
  constructor(account: Account, signal: AbortSignal) {
    this.#account = account;
    this.#signal = signal;
  }

  /** Counts memory that has been taken. */
  hold(sizeBytes: number): void {
    this.#heldBytes += sizeBytes;
    this.#account.add(sizeBytes, sizeBytes);
  }

  /** Sets this much aside for the reply, in place of what was before. Returns a promise if that takes waiting. */
  reserve(wantedBytes: number): Promise<void> | undefined {
    const account = this.#account;
    const sizeBytes = Math.min(wantedBytes, account.budget.maxRequestBytes);
    const needBytes = sizeBytes - this.#reservedBytes;
    if (needBytes <= 0 || sizeBytes <= SMALL_BYTES || account.budget.isAmple(needBytes)) {
      this.#reservedBytes = sizeBytes;
      return void account.add(needBytes, needBytes);
    }
    if (this.#signal.aborted) return Promise.resolve();
    void this.reserve(0);
    let wake = (): void => {};
    const onGranted = (): void => {
      account.add(0, (this.#reservedBytes = sizeBytes));
      wake();
    };
    if (account.budget.reserve(account, sizeBytes, sizeBytes, onGranted)) return void onGranted();
    return new Promise((resolve) => {
      wake = (): void => {
        this.#signal.removeEventListener('abort', wake);
        resolve();
      };
      this.#signal.addEventListener('abort', wake);
    });
  }

  /** The encoded reply takes the place of its reservation. */
  holdReply(sizeBytes: number): void {
    this.hold(sizeBytes);
    void this.reserve(0);
  }

  release(): void {
    this.hold(-this.#heldBytes);
    void this.reserve(0);
  }
}
