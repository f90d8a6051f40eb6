// Judges a history. It does no I/O.
import { eventsOf, groupBy, nameOf, type History } from './history.ts';

export const KINDS = ['lost', 'doubled', 'reordered', 'moved', 'invented', 'aborted read', 'torn', 'stuck'] as const;

export type Finding = [kind: (typeof KINDS)[number], detail: string];

function index(history: History) {
  const { events, logs } = history;
  const stored = logs.flatMap((log) =>
    log.records.filter(({ state }) => state !== 'marker').map((record) => ({ ...record, place: nameOf(log) })),
  );
  const outcomes = (type: 'end' | 'ended') => new Map(eventsOf(events, type).map(({ txn, commit }) => [txn, commit]));
  return {
    ...history,
    stored,
    byId: groupBy(stored, ({ id }) => id),
    sends: new Map(eventsOf(events, 'send').map((send, turn) => [send.id, { ...send, turn }])),
    acks: new Map(eventsOf(events, 'ack').map((ack) => [ack.id, ack])),
    reads: eventsOf(events, 'read'),
    asked: outcomes('end'),
    told: outcomes('ended'),
  };
}

type Index = ReturnType<typeof index>;

/** A record is where it was acknowledged and where it was read, and nowhere else. */
function* places({ byId, sends, acks, reads }: Index): Generator<Finding> {
  const claims = [...[...acks.values()].map((ack) => ({ ...sends.get(ack.id), ...ack })), ...reads];
  for (const claim of claims) {
    const said = `${claim.id} was ${claim.type === 'ack' ? 'acknowledged' : 'read'} at ${nameOf(claim)}@${claim.offset}`;
    const copies = byId.get(claim.id);
    if (!copies) yield ['lost', `${said}, and is gone`];
    else if (!copies.some(({ place, offset }) => place === nameOf(claim) && offset === claim.offset))
      yield ['moved', `${said}, and is at ${copies[0].place}@${copies[0].offset}`];
  }
  for (const [id, copies] of byId) {
    if (!sends.has(id)) yield ['invented', `${id} was never sent`];
    else if (copies[0].place !== nameOf(sends.get(id))) yield ['moved', `${id} is in ${copies[0].place}`];
    if (copies.length > 1) yield ['doubled', `${id} is at ${copies.map(({ place, offset }) => `${place}@${offset}`)}`];
  }
}

function* order({ stored, sends, acks, reads, logs }: Index): Generator<Finding> {
  // A send that failed may land at any time.
  const acknowledged = stored.filter(({ id }) => acks.has(id));
  for (const run of groupBy(acknowledged, ({ id, place }) => `${sends.get(id).client} ${place}`).values()) {
    const at = run.findIndex(({ id }, at) => at > 0 && sends.get(id).turn < sends.get(run[at - 1].id).turn);
    if (at > 0) yield ['reordered', `${run[at].id} follows ${run[at - 1].id} in ${run[at].place}`];
  }
  // Only the member of a group has cause to go back.
  for (const [who, run] of groupBy(reads, (read) => (read.group ? undefined : `${read.client} in ${nameOf(read)}`))) {
    const at = run.findIndex(({ offset }, at) => at > 0 && offset <= run[at - 1].offset);
    if (at > 0) yield ['reordered', `${who} read ${run[at].offset} after ${run[at - 1].offset}`];
  }
  for (const log of logs) {
    const offsets = [...log.records.map(({ offset }) => offset), log.endOffset];
    const at = offsets.findIndex((offset, at) => offset !== at);
    if (at >= 0) yield ['lost', `${nameOf(log)} has offset ${offsets[at]} in place of ${at}`];
  }
}

function* transactions({ sends, byId, reads, asked, told }: Index): Generator<Finding> {
  const stateOf = (id: string) => byId.get(id)?.[0].state;
  const mustAbort = (txn?: string) => !!txn && (asked.get(txn) !== true || told.get(txn) === false);
  for (const [txn, members] of groupBy(sends.values(), ({ txn }) => txn)) {
    const count = (state?: string) => members.filter(({ id }) => stateOf(id) === state).length;
    const [committed, dropped] = [count('committed'), count('aborted') + count(undefined)];
    if (committed > 0 && dropped > 0) yield ['torn', `${txn} shows ${committed} of its ${members.length} records`];
    else if (committed > 0 && mustAbort(txn)) yield ['aborted read', `${txn} did not commit, but its records show`];
    else if (dropped > 0 && told.get(txn)) yield ['lost', `${txn} committed, but its records do not show`];
  }
  for (const { id, txn } of sends.values()) if (!txn && stateOf(id) === 'aborted') yield ['lost', `${id} is hidden`];
  for (const { id, client } of reads) {
    if (stateOf(id) === 'aborted' || mustAbort(sends.get(id)?.txn)) yield ['aborted read', `${client} read ${id}`];
  }
}

/** A group's offsets commit with its copies, so each record has one. */
function* copies({ stored, sends, copied }: Index): Generator<Finding> {
  const shown = stored.filter(({ id, state }) => state === 'committed' && sends.has(id));
  const bySource = groupBy(shown, ({ id }) => sends.get(id).copyOf);
  for (const [id, made] of bySource) if (made.length > 1) yield ['doubled', `${id} has ${made.length} copies`];
  const sources = shown.filter(({ id }) => copied.includes(sends.get(id).topic));
  for (const run of groupBy(sources, ({ place }) => place).values()) yield* coverage('The copiers', run, bySource);
}

/** To miss a record and have a later one is to lose it. */
function* coverage(who: string, run: Index['stored'], had: { has(id: string): boolean }): Generator<Finding> {
  const missed = run.find(({ id }) => !had.has(id));
  if (!missed) return;
  const where = `${missed.id} at ${missed.place}@${missed.offset}`;
  const isSkipped = run.some(({ id, offset }) => offset > missed.offset && had.has(id));
  yield isSkipped ? ['lost', `${who} skipped ${where}`] : ['stuck', `${who} never got to ${where}`];
}

function* progress({ events, logs, stored, reads, readers }: Index): Generator<Finding> {
  for (const { client, message } of eventsOf(events, 'alarm')) yield ['lost', `${client} reports ${message}`];
  for (const { client, message } of eventsOf(events, 'stall')) yield ['stuck', `${client} ${message}`];
  const shown = groupBy(stored, ({ state, place }) => (state === 'committed' ? place : undefined));
  const byReader = groupBy(reads, ({ group, client }) => group || client);
  for (const log of logs) {
    const [place, { stableOffset, endOffset }] = [nameOf(log), log];
    if (stableOffset < endOffset) yield ['stuck', `The stable offset of ${place} is ${stableOffset} of ${endOffset}`];
  }
  for (const { name, topics, offsets } of readers) {
    const had = new Set(byReader.get(name)?.map(({ id }) => id));
    for (const place of logs.filter(({ topic }) => topics.includes(topic)).map(nameOf)) {
      const run = shown.get(place) ?? [];
      yield* coverage(name, run, had);
      if (offsets && run.length > 0 && !(offsets[place] > run.at(-1).offset))
        yield ['stuck', `The offset of ${name} in ${place} is ${offsets[place]}`];
    }
  }
}

export function check(history: History): Finding[] {
  const indexed = index(history);
  return [places, order, transactions, copies, progress].flatMap((rule) => [...rule(indexed)]);
}
