import type { Logger } from 'pino';
import type { Clock } from '../../system/clock.ts';
import { Signal } from '../../system/signal.ts';
import type { Shards } from '../runtime/runtime.ts';
import type { TransactionMachine } from './machine.ts';
import { isPrepared, type Transaction } from './transaction.ts';

export const RETRY_MS = 1000;

export interface CompletionParts {
  /** Resolves once the markers have their places in the journal. `shard` is the partition that holds the id. */
  writeMarkers(transaction: Transaction, shard: number): Promise<void>;
  clock: Clock;
  logger: Logger;
}

/**
 * Takes prepared transactions to their ends. No step waits for a sync: the journal keeps the decision, the markers and
 * the completion in order, and they mostly go out in one write. An id has one job at a time, even if its shard is
 * loaded again meanwhile, so that no marker can trail into the next transaction.
 */
export class Completions {
  readonly #shards: Shards<TransactionMachine>;
  readonly #parts: CompletionParts;
  /** Each tells of its end. */
  readonly #jobs = new Map<string, Signal>();
  readonly #running = new Set<Promise<void>>();
  readonly #stopping = new Signal();
  #isStopped = false;

  constructor(shards: Shards<TransactionMachine>, parts: CompletionParts) {
    this.#shards = shards;
    this.#parts = parts;
  }

  begin(id: string): void {
    if (this.#jobs.has(id)) return;
    this.#jobs.set(id, new Signal());
    // This is called within a step, which has to end before another starts.
    const job = Promise.resolve().then(async () => {
      while (!this.#isStopped && !(await this.#attempt(id))) await this.pause();
      this.#running.delete(job);
    });
    this.#running.add(job);
  }

  /** Resolves once the id has no job, or after `timeoutMs`. */
  async ended(id: string, timeoutMs: number): Promise<void> {
    await this.#jobs.get(id)?.wait(this.#parts.clock, timeoutMs);
  }

  /** The wait between attempts, which a stop cuts short. */
  async pause(): Promise<void> {
    if (!this.#isStopped) await this.#stopping.wait(this.#parts.clock, RETRY_MS);
  }

  /** What is left is completed after the next start. */
  async stop(): Promise<void> {
    this.#isStopped = true;
    this.#stopping.notify();
    for (const id of this.#jobs.keys()) this.#end(id);
    await Promise.all(this.#running);
  }

  async #attempt(id: string): Promise<boolean> {
    const partition = this.#shards.partitionOf(id);
    let hasEnded = false;
    // Within a step, so that the very next step may prepare another transaction and begin its job.
    const end = (): void => {
      hasEnded = true;
      this.#end(id);
    };
    try {
      const prepared = await this.#shards.runAhead(partition, ({ transactions }) => {
        const transaction = transactions.get(id);
        return transaction && isPrepared(transaction) ? transaction : end();
      });
      if (!prepared) return true;
      await this.#parts.writeMarkers(prepared, partition);
      await this.#shards.runAhead(partition, (machine) => {
        machine.complete(id);
        end();
      });
    } catch (error) {
      const details = { err: error, transactionalId: id };
      if (!this.#isStopped) this.#parts.logger.warn(details, 'could not complete a transaction, and will try again');
    }
    return hasEnded;
  }

  #end(id: string): void {
    this.#jobs.get(id)?.notify();
    this.#jobs.delete(id);
  }
}
