import pLimit from 'p-limit';
import type { Api } from '../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import { Produce, TxnOffsetCommit } from '../../../src/protocol/generated/messages.ts';
import { differences } from './differences.ts';
import { Ids } from './ids.ts';
import { normalise, sorted } from './normalise.ts';
import { CLOSED, poll, type Side } from './side.ts';
import { disagreements, errorCodesIn, show, type Node } from './tree.ts';

/** Errors that say only "ask again". */
const TRANSIENT: number[] = [ErrorCode.COORDINATOR_LOAD_IN_PROGRESS, ErrorCode.CONCURRENT_TRANSACTIONS];
const HISTORY_SHOWN = Number(process.env.VARVE_TEST_HISTORY ?? 3);

/** Kafka checks these with the coordinator in batches, and gives a whole batch the error codes of its first version. */
const VERIFIED: Api[] = [Produce, TxnOffsetCommit];
const oneAtATime = pLimit(1);

/** A request that is on its way to both brokers. */
export interface Flight<Reply> {
  api: Api<unknown, unknown, Reply>;
  version: number;
  request: unknown;
  kafka: Promise<object>;
  varve: Promise<object>;
}

/** Takes out of a normalised reply what belongs to other sequences, or to chance. */
export type Trim<Reply> = (reply: Reply) => void;

/** How many replies were compared, under "API vVERSION", and how many of them had no error. */
export type Tally = Map<string, { compared: number; clean: number }>;

async function patiently(
  side: Side,
  api: Api,
  version: number,
  request: unknown,
  isEarly?: (reply: object) => boolean,
) {
  let reply: object = CLOSED;
  await poll(`${side.name} to stop putting off ${api.name} ${show(request)}`, async () => {
    reply = await side.answer(api, version, request);
    return reply === CLOSED || !(errorCodesIn(reply).some((code) => TRANSIENT.includes(code)) || isEarly?.(reply));
  });
  return reply;
}

/** Sends each request to Kafka and to Varve, and throws unless the replies agree. */
export class Pair {
  readonly kafka: Side;
  readonly varve: Side;
  /** What the replies may differ in. */
  protected differences = differences;
  readonly #tally: Tally;
  readonly #ids = new Ids();
  readonly #history: string[] = [];

  constructor(kafka: Side, varve: Side, tally: Tally) {
    this.kafka = kafka;
    this.varve = varve;
    this.#tally = tally;
  }

  /** Returns Kafka's reply, or undefined if it hung up. */
  ask<Input, Reply>(api: Api<unknown, Input, Reply>, version: number, request: Input, trim?: Trim<Reply>) {
    return this.land([this.send(api, version, request)], trim).then(([reply]) => reply);
  }

  send<Input, Reply>(
    api: Api<unknown, Input, Reply>,
    version: number,
    request: Input,
    sides: Pick<Pair, 'kafka' | 'varve'> = this,
  ): Flight<Reply> {
    const own = this.differences.filter((difference) => difference.api === api);
    const asked = own.reduce((sent, { askKafka }) => ({ ...sent, ...askKafka?.(sent) }), { version, request } as {
      version: number;
      request: unknown;
    });
    const isEarly = (kafka: object) => own.some(({ askAgain }) => askAgain?.({ version, request, kafka }));
    const askKafka = () => patiently(sides.kafka, api, asked.version, asked.request, isEarly);
    const kafka = (request as Node).transactionalId && VERIFIED.includes(api) ? oneAtATime(askKafka) : askKafka();
    const varve = patiently(sides.varve, api, version, this.#ids.forVarve(request));
    // A step that fails elsewhere never lands its parked requests.
    void Promise.allSettled([kafka, varve]);
    return { api, version, request, kafka, varve };
  }

  /** Replies that come together may name each other's ids, so all are learnt before any is compared. */
  async land<Reply>(flights: Flight<Reply>[], trim?: Trim<Reply>): Promise<(Reply | undefined)[]> {
    const replies = await Promise.all(flights.map(({ kafka, varve }) => Promise.all([kafka, varve])));
    for (const [kafka, varve] of replies) this.#ids.learn(kafka as Node, varve as Node);
    return replies.map(([kafka, varve], at) => {
      this.#compare(flights[at], kafka, varve, trim);
      return kafka === CLOSED ? undefined : (kafka as Reply);
    });
  }

  /** The last requests, and Kafka's replies. */
  get history(): string {
    return this.#history.slice(-HISTORY_SHOWN).join('\n');
  }

  #compare<Reply>({ api, version, request }: Flight<Reply>, kafka: object, varve: object, trim?: Trim<Reply>) {
    const name = `${api.name} v${version}`;
    const exchange = { version, request, kafka: normalise(kafka), varve: this.#ids.fromVarve(normalise(varve)) };
    if (kafka !== CLOSED) trim?.(exchange.kafka as Reply);
    if (varve !== CLOSED) trim?.(exchange.varve as Reply);
    this.#history.push(`${name} ${show(request)}\n  -> ${show(exchange.kafka).slice(0, 1500)}`);
    for (const difference of this.differences) {
      if (difference.api !== api || varve === CLOSED) continue;
      if (kafka !== CLOSED) difference.reconcile?.(exchange);
      else if (difference.kafkaHangsUp?.(exchange)) exchange.varve = CLOSED;
    }
    const found = [...disagreements(sorted(exchange.kafka), sorted(exchange.varve))];
    if (found.length > 0) throw new Error(`The replies to ${name} differ.\n${found.slice(0, 8).join('\n')}`);

    const { compared = 0, clean = 0 } = this.#tally.get(name) ?? {};
    const isClean = varve !== CLOSED && errorCodesIn(varve).length === 0;
    this.#tally.set(name, { compared: compared + 1, clean: clean + Number(isClean) });
  }
}
