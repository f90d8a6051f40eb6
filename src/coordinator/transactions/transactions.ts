import { ErrorCode, refusal } from '../../protocol/errors.ts';
import { TRANSACTIONS_TOPIC } from '../../storage/internal-topics.ts';
import type { ProducerIds } from '../../storage/producer-ids.ts';
import type { StateLog } from '../../storage/state-log.ts';
import type { Topics } from '../../storage/topics.ts';
import type { Allowance } from '../../system/allowance.ts';
import { fitsRecord } from '../group-records.ts';
import type { Producer } from '../runtime/machine.ts';
import { Runtime } from '../runtime/runtime.ts';
import { Completions, type CompletionParts } from './completions.ts';
import { endTransaction, type End } from './end.ts';
import { enlist, verify, type Claim, type TopicPartitions } from './enlist.ts';
import { initProducer, MAX_TIMEOUT_MS, type Init } from './init.ts';
import { TransactionMachine } from './machine.ts';
import { idBytes, weighTransactions } from './memory.ts';
import { NEEDS_PRODUCER_ID, type Outcome, type Sender } from './request.ts';
import { isOpen, transactionRecordFormat, type Transaction, type TransactionRecord } from './transaction.ts';

/** How long a request waits for the markers of the transaction before it. Then it gets CONCURRENT_TRANSACTIONS. */
export const COMPLETION_WAIT_MS = 1000;

/** A peer's check holds up those behind it on its connection, so it waits less and is sent again. */
const PEER_WAIT_MS = 50;

const END_ALL_WAIT_MS = 60_000;

export interface TransactionsOptions extends CompletionParts {
  stateLog: StateLog;
  topics: Pick<Topics, 'byName'>;
  producerIds: Pick<ProducerIds, 'next'>;
  /** By transactional id. None sets no limit. */
  allowance?: Allowance<string>;
}

type Request<Reply> = (machine: TransactionMachine, freshId?: number) => Reply | ErrorCode | typeof NEEDS_PRODUCER_ID;

/** The transaction coordinator. A producer's requests resolve to their error, and an observer's reject with it. */
export class Transactions {
  readonly #options: TransactionsOptions;
  readonly #runtime: Runtime<TransactionRecord, TransactionMachine>;
  readonly #completions: Completions;

  constructor(options: TransactionsOptions) {
    this.#options = options;
    this.#runtime = new Runtime({
      ...options,
      format: transactionRecordFormat,
      create: (context) => new TransactionMachine(context, (id) => this.#completions.begin(id)),
      onLoaded: () => options.allowance?.invalidate(),
      onFailed: (partition) => void this.#completions.pause().then(() => this.#load(partition)),
    });
    if (options.allowance) options.allowance.weigh = () => weighTransactions(this.#runtime.heldStates);
    this.#completions = new Completions(this.#runtime, options);
  }

  /** The shards that are in memory. Their state may not be durable yet. */
  get held(): TransactionMachine[] {
    return this.#runtime.heldStates;
  }

  /** Loads every shard in the background, because transactions must end whether or not their producers come back. */
  async start(): Promise<void> {
    if ((await this.#options.topics.byName(TRANSACTIONS_TOPIC.name)) || this.#options.stateLog.isShared)
      await this.#runtime.keepLoaded();
  }

  stop(): Promise<void> {
    this.#runtime.stop();
    return this.#completions.stop();
  }

  prepare(): Promise<void> {
    return this.#runtime.prepare();
  }

  async init(init: Init): Promise<Producer | ErrorCode> {
    const { transactionalId: id, transactionTimeoutMs: timeoutMs } = init;
    if (id === '' || !fitsRecord(id)) return ErrorCode.INVALID_REQUEST;
    if (timeoutMs <= 0 || timeoutMs > MAX_TIMEOUT_MS) return ErrorCode.INVALID_TRANSACTION_TIMEOUT;
    return this.#request<Producer>(id, (machine, freshId): Outcome => {
      const isNew = freshId !== undefined && !machine.transactions.has(id);
      const growth = { key: id, principal: init.principal, sizeBytes: isNew ? idBytes(id) : 0, isNew };
      if (this.#options.allowance?.admits(growth) === false) return ErrorCode.THROTTLING_QUOTA_EXCEEDED;
      return initProducer(machine, init, freshId);
    });
  }

  enlist(sender: Sender, topics: readonly TopicPartitions[], bumpsEpoch = false): Promise<ErrorCode> {
    return this.#request(sender.transactionalId, (machine) => enlist(machine, sender, topics, bumpsEpoch));
  }

  enlistForPeer(sender: Sender, topics: readonly TopicPartitions[]): Promise<ErrorCode> {
    const step: Request<ErrorCode> = (machine) => enlist(machine, sender, topics, true);
    return this.#request(sender.transactionalId, step, 'runOn', PEER_WAIT_MS);
  }

  /** Resolves once the outcome is durable. */
  end(end: End): Promise<Producer | ErrorCode> {
    return this.#request<Producer>(end.transactionalId, (machine, freshId) => endTransaction(machine, end, freshId));
  }

  /** Whether each write could be made, as of a durable state. */
  check(id: string, claims: Claim[]): Promise<ErrorCode[] | ErrorCode> {
    return this.#request(id, (machine) => claims.map((claim) => verify(machine, claim)));
  }

  /**
   * Whether the write may be appended in this very tick. It then follows its partition's enlistment in the journal and
   * precedes its marker. Undefined calls for `admit` first. With `enlists`, so does a partition that is not yet in.
   */
  verify(claim: Claim, enlists: boolean): ErrorCode | undefined {
    const machine = this.#runtime.peek(claim.transactionalId);
    const code = machine && verify(machine, claim);
    const isOutside = code === ErrorCode.TRANSACTION_ABORTABLE || code === ErrorCode.CONCURRENT_TRANSACTIONS;
    return enlists && isOutside && !claim.transaction ? undefined : code;
  }

  /** Readies `verify`, and enlists the partitions if there are any. The write's own sync covers that. */
  admit(sender: Sender, topics: readonly TopicPartitions[] | undefined): Promise<ErrorCode> {
    const step: Request<ErrorCode> = (machine) => (topics ? enlist(machine, sender, topics, true) : ErrorCode.NONE);
    return this.#request(sender.transactionalId, step, 'runAhead');
  }

  describe(id: string): Promise<Transaction | undefined> {
    return this.#runtime.run(id, ({ transactions }) => transactions.get(id));
  }

  async list(): Promise<[string, Transaction][]> {
    return (await this.#runtime.runOnAll(({ transactions }) => [...transactions])).flat();
  }

  /** Completes the prepared transactions and aborts the ongoing ones, while no producer is served. Gives their producers. */
  async endAll(): Promise<Record<'committed' | 'aborted', number[]>> {
    const { clock } = this.#options;
    const open: string[] = [];
    const ended = { committed: [] as number[], aborted: [] as number[] };
    await this.#runtime.runOnAll((machine) => {
      for (const [id, transaction] of machine.transactions) {
        if (!isOpen(transaction)) continue;
        open.push(id);
        ended[transaction.state === 'PrepareCommit' ? 'committed' : 'aborted'].push(transaction.producerId);
        if (transaction.state === 'Ongoing') machine.fence(id);
      }
    });
    const deadlineMs = clock.now() + END_ALL_WAIT_MS;
    await Promise.all(open.map((id) => this.#completions.ended(id, deadlineMs - clock.now())));
    const left = (await this.list()).find(([, transaction]) => isOpen(transaction));
    if (left) throw new Error(`The transaction of "${left[0]}" does not end.`);
    return ended;
  }

  /**
   * Gives every id a producer id that no one holds, once no transaction is open. That fences the present producers for
   * good, which a higher epoch would not: theirs may be higher still. Returns how many ids there are.
   */
  async renewProducerIds(): Promise<number> {
    const fresh = new Map<string, number>();
    for (const [id] of await this.list()) fresh.set(id, await this.#options.producerIds.next());
    const blank = { state: 'Empty', producerEpoch: 0, previousProducerId: -1, lastEpoch: -1, startedAtMs: -1 } as const;
    await this.#runtime.runOnAll((machine) => {
      for (const id of machine.transactions.keys()) machine.update(id, { ...blank, producerId: fresh.get(id)! });
    });
    return fresh.size;
  }

  async #request<Reply>(
    id: string,
    step: Request<Reply>,
    how: 'runOn' | 'runAhead' = 'runOn',
    waitMs = COMPLETION_WAIT_MS,
  ): Promise<Reply | ErrorCode> {
    const { clock, producerIds } = this.#options;
    const partition = this.#runtime.partitionOf(id);
    let deadlineMs: number | undefined;
    let freshId: number | undefined;
    try {
      for (;;) {
        const reply = await this.#runtime[how](partition, (machine) => step(machine, freshId));
        if (reply === NEEDS_PRODUCER_ID) {
          freshId = await producerIds.next();
          continue;
        }
        if (reply !== ErrorCode.CONCURRENT_TRANSACTIONS) return reply;
        deadlineMs ??= clock.now() + waitMs;
        if (clock.now() >= deadlineMs) return reply;
        await this.#completions.ended(id, deadlineMs - clock.now());
      }
    } catch (error) {
      return refusal(error).code;
    }
  }

  /** A failure has been logged, and leads here again. */
  #load(partition: number): void {
    this.#runtime.runOn(partition, () => {}).catch(refusal);
  }
}
