// The pieces that the rows of the table are made of.
import type { Api } from '../../protocol/codec.ts';
import type { Operation } from '../../security/access.ts';
import { repeatedTopic } from '../handlers/topics/rules.ts';
import { whyOf, type Refuse, type Why } from '../refusals.ts';
import type { Gate, Verdict } from './gate.ts';

/** Null is no reply. */
export type Answer<Response> = Response | null | Promise<Response | null>;

/** Stands between a request and its handler, `next`, to which it passes as much of the request as is allowed. */
export type Rule<Request, Response> = (
  request: Request,
  gate: Gate,
  next: (request: Request) => Answer<Response>,
) => Answer<Response>;

/** The request needs no permission. */
export const OPEN = 'open';

export type Row = readonly [key: number, rule: Rule<unknown, unknown> | typeof OPEN];

export function row<Request, Response>(
  { key }: Api<Request, unknown, unknown, Response>,
  rule: Rule<NoInfer<Request>, NoInfer<Response>> | typeof OPEN,
): Row {
  return [key, rule as Row[1]];
}

/** Refuses the whole request, or passes it on, through `inner` if there is one. */
export function whole<Request, Response>(
  judge: (request: NoInfer<Request>, gate: Gate) => Verdict,
  refuse: Refuse<NoInfer<Request>, NoInfer<Response>>,
  inner?: Rule<Request, Response>,
): Rule<Request, Response> {
  return (request, gate, next) => {
    const why = judge(request, gate);
    if (why) return refuse(request, why);
    return inner ? inner(request, gate, next) : next(request);
  };
}

export function onCluster<Request, Response>(
  operation: Operation,
  refuse: Refuse<NoInfer<Request>, NoInfer<Response>>,
  inner?: Rule<Request, Response>,
): Rule<Request, Response> {
  return whole((_, gate) => gate.onCluster(operation), refuse, inner);
}

/** Changes the reply, such as by leaving out what the client may not know of. */
export function edited<Request, Response>(
  edit: (reply: Response, gate: Gate, request: Request) => Partial<Response> | Promise<Partial<Response>>,
  inner?: Rule<Request, Response>,
): Rule<Request, Response> {
  return async (request, gate, next) => {
    const reply = await (inner ? inner(request, gate, next) : next(request));
    return reply && { ...reply, ...(await edit(reply, gate, request)) };
  };
}

/** Has the handler leave out of its list of topics those that the client may not know of. */
export function screened<Request, Response>(sees: (topic: string, gate: Gate) => boolean): Rule<Request, Response> {
  return (request, gate, next) => {
    gate.call.screen = { sees: (topic) => sees(topic, gate) };
    return next(request);
  };
}

type ListKey<Message> = { [Key in keyof Message]-?: Message[Key] extends List ? Key : never }[keyof Message];
type List = readonly unknown[] | null | undefined;
type ItemOf<Items> = Items extends readonly (infer Item)[] ? Item : never;

interface Parts<Request, Response, Asked extends keyof Request> {
  /** The request's list of parts, and the reply's. */
  lists: [asked: Asked, answered: ListKey<Response>];
  judge: (part: NoInfer<ItemOf<Request[Asked]>>, gate: Gate, request: NoInfer<Request>) => Verdict | Promise<Verdict>;
  refuse: Refuse<NoInfer<Request>, NoInfer<Response>>;
  /** Whether the handler has something to say even if no part is allowed. */
  isAlwaysPassed?: boolean;
  /** For a request in which a topic that is named twice gets one refusal, whoever asks. */
  topicOf?: (part: NoInfer<ItemOf<Request[Asked]>>) => unknown;
}

const REPEATED = whyOf(repeatedTopic());

function distinct<Part>(given: Part[], keyOf: (part: Part) => unknown): { parts: Part[]; repeated?: Set<Part> } {
  const firsts = new Map<unknown, Part>();
  const repeated = new Set<Part>();
  for (const part of given) {
    const key = keyOf(part);
    if (firsts.has(key)) repeated.add(firsts.get(key)!);
    else firsts.set(key, part);
  }
  return { parts: [...firsts.values()], repeated };
}

/**
 * Passes on the parts that are allowed, and adds the refusals of the others to the reply. Unless `judge` gives a
 * promise, the handler is called before this returns.
 */
export function byParts<Request, Response, Asked extends keyof Request>({
  lists: [asked, answered],
  judge,
  refuse,
  isAlwaysPassed,
  topicOf,
}: Parts<Request, Response, Asked>): Rule<Request, Response> {
  return (request, gate, next) => {
    const given = (request[asked] ?? []) as ItemOf<Request[Asked]>[];
    const { parts, repeated } = topicOf ? distinct(given, topicOf) : { parts: given };
    const split = async (verdicts: Verdict[]): Promise<Response | null> => {
      const allowed = parts.filter((_, at) => !verdicts[at]);
      const denied = new Map<Why, unknown[]>();
      verdicts.forEach((why, at) => why && (denied.get(why)?.push(parts[at]) ?? denied.set(why, [parts[at]])));
      const reply = allowed.length > 0 || isAlwaysPassed ? await next({ ...request, [asked]: allowed }) : null;
      const refusals = Array.from(denied, ([why, some]) => refuse({ ...request, [asked]: some }, why));
      const answers = [reply, ...refusals].flatMap((each) => (each?.[answered] ?? []) as unknown[]);
      return { ...(reply ?? refusals[0]!), [answered]: answers };
    };
    const act = (verdicts: Verdict[]): Answer<Response> => (verdicts.some(Boolean) ? split(verdicts) : next(request));
    const verdicts = parts.map((part) => (repeated?.has(part) ? REPEATED : judge(part, gate, request)));
    if (!verdicts.some((each) => each instanceof Promise)) return act(verdicts as Verdict[]);
    return Promise.all(verdicts.map((each) => Promise.resolve(each))).then(act);
  };
}
