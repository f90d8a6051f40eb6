import type { Cancel } from '../../system/clock.ts';
import type { Context, Machine } from '../runtime/machine.ts';
import {
  FENCING_EPOCH,
  isOpen,
  isPrepared,
  NO_PARTITIONS,
  type Transaction,
  type TransactionRecord,
} from './transaction.ts';

/** As Kafka's `transactional.id.expiration.ms`, and the interval at which it looks. */
export const ID_EXPIRY_MS = 7 * 24 * 60 * 60_000;
export const EXPIRY_INTERVAL_MS = 60 * 60_000;

export interface Ending {
  commits: boolean;
  bumpsEpoch: boolean;
  nextProducerId?: number;
}

/** The transactional ids of one partition of `__transaction_state`. */
export class TransactionMachine implements Machine<TransactionRecord> {
  readonly context: Context<TransactionRecord>;
  readonly #onPrepared: (id: string) => void;
  readonly #transactions = new Map<string, Transaction>();
  /** For each ongoing transaction. */
  readonly #timeouts = new Map<string, Cancel>();

  /** `onPrepared` is to have the markers written, and then to call `complete`. */
  constructor(context: Context<TransactionRecord>, onPrepared: (id: string) => void) {
    this.context = context;
    this.#onPrepared = onPrepared;
  }

  get transactions(): ReadonlyMap<string, Transaction> {
    return this.#transactions;
  }

  /** Stands for the id's ongoing transaction, and differs from one to the next even if the epoch does not. */
  ongoing(id: string): object | undefined {
    return this.#timeouts.get(id);
  }

  replay({ id, value }: TransactionRecord): void {
    if (value) this.#transactions.set(id, value);
    else this.#transactions.delete(id);
  }

  start(): void {
    for (const [id, transaction] of this.#transactions) this.#follow(id, transaction);
    this.#expireLater();
  }

  /** Records a change. An id that is new needs every field. */
  update(id: string, change: Partial<Transaction>): Transaction {
    const value = { ...this.#transactions.get(id)!, ...change, updatedAtMs: this.context.now() };
    if (!this.context.emit([{ id, value }])) throw new Error('a transaction has outgrown its record');
    this.#follow(id, value);
    return value;
  }

  /** Decides the outcome. */
  prepare(id: string, { commits, bumpsEpoch, nextProducerId = -1 }: Ending): Transaction {
    const { producerEpoch, state, startedAtMs } = this.#transactions.get(id)!;
    return this.update(id, {
      ...{ state: commits ? 'PrepareCommit' : 'PrepareAbort', bumpsEpoch, nextProducerId },
      ...(bumpsEpoch && { producerEpoch: Math.min(producerEpoch + 1, FENCING_EPOCH), lastEpoch: producerEpoch }),
      startedAtMs: state === 'Ongoing' ? startedAtMs : this.context.now(),
    });
  }

  /** Aborts the ongoing transaction with a new epoch, so that its producer can add nothing more. */
  fence(id: string): void {
    this.prepare(id, { commits: false, bumpsEpoch: true });
  }

  complete(id: string): void {
    const { state, producerId, nextProducerId } = this.#transactions.get(id)!;
    this.update(id, {
      state: state === 'PrepareCommit' ? 'CompleteCommit' : 'CompleteAbort',
      partitions: NO_PARTITIONS,
      nextProducerId: -1,
      ...(nextProducerId >= 0 && { producerId: nextProducerId, producerEpoch: 0, previousProducerId: producerId }),
    });
  }

  /** Starts what the state calls for. */
  #follow(id: string, transaction: Transaction): void {
    if (transaction.state !== 'Ongoing') {
      this.#timeouts.get(id)?.();
      this.#timeouts.delete(id);
      if (isPrepared(transaction)) this.#onPrepared(id);
    } else if (!this.#timeouts.has(id)) {
      const { startedAtMs, timeoutMs } = transaction;
      const leftMs = Math.min(startedAtMs + timeoutMs - this.context.now(), timeoutMs);
      const cancel = this.context.after(leftMs, () => this.fence(id));
      this.#timeouts.set(id, cancel);
    }
  }

  #expireLater(): void {
    this.context.after(EXPIRY_INTERVAL_MS, () => {
      for (const [id, transaction] of this.#transactions) {
        const isOld = this.context.now() - transaction.updatedAtMs >= ID_EXPIRY_MS;
        if (isOld && !isOpen(transaction)) this.context.emit([{ id, value: null }]);
      }
      this.#expireLater();
    });
  }
}
