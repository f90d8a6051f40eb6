import type { Logger } from 'pino';
import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { Clock } from '../../system/clock.ts';
import { Signal } from '../../system/signal.ts';
import type { Shards } from '../runtime/runtime.ts';
import type { TransactionMachine } from './machine.ts';
import { isPrepared, type Transaction } from './transaction.ts';

export const RETRY_MS = 1000;

type LedShards = Shards<TransactionMachine> & { leads(partition: number): boolean };

export interface CompletionParts {
  /** Resolves once what is appended next cannot be durable without the markers. `shard` holds the id. */
  writeMarkers(transaction: Transaction, shard: number): Promise<void>;
  clock: Clock;
  logger: Logger;
}

/**
 * Takes prepared transactions to their ends. Within one gateway no step waits for a sync: the journal keeps the
 * decision, the markers and the completion in order, and they mostly go out in one write. An id has one job at a time,
 * even if its shard is loaded again meanwhile, so that no marker can trail into the next transaction.
 */
export class Completions {
  readonly #shards: LedShards;
  readonly #parts: CompletionParts;
  /** Each tells of its end. */
  readonly #jobs = new Map<string, Signal>();
  readonly #running = new Set<Promise<void>>();
  readonly #stopping = new Signal();
  #isStopped = false;

  constructor(shards: LedShards, parts: CompletionParts) {
    this.#shards = shards;
    this.#parts = parts;
  }

  begin(id: string): void {
    if (this.#jobs.has(id)) return;
    this.#jobs.set(id, new Signal());
    // This is called within a step, which has to end before another starts.
    const job = Promise.resolve().then(async () => {
      while (!this.#isStopped && !(await this.#attempt(id)));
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

  /** Returns whether the job has ended. */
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
        // The shard has been loaded again. Another coordinator may have gone on to the next transaction meanwhile.
        if (machine.transactions.get(id) !== prepared) return;
        machine.complete(id);
        end();
      });
    } catch (error) {
      if (hasEnded || this.#isStopped) return true;
      // Whoever gains the shard begins a job of its own.
      if (!this.#shards.leads(partition)) end();
      else await this.#backOff(id, error);
    }
    return hasEnded;
  }

  #backOff(id: string, error: unknown): Promise<void> {
    const hasMoved = error instanceof KafkaError && error.code === ErrorCode.NOT_COORDINATOR;
    const details = { err: error, transactionalId: id };
    if (!hasMoved) this.#parts.logger.warn(details, 'could not complete a transaction, and will try again');
    return this.pause();
  }

  #end(id: string): void {
    this.#jobs.get(id)?.notify();
    this.#jobs.delete(id);
  }
}
