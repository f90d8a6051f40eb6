// Counts what a run did, and measures how soon the cluster recovered.
import { KINDS } from './checker.ts';
import { eventsOf, groupBy, nameOf, type Event } from './history.ts';
import type { Outcome, Played } from './run.ts';

const SHOWN_FINDINGS = 20;

/** Until each partition of "plain" that the victim led had acknowledged a record that was sent after the blow. */
function outageMs(events: Event[], { atMs, led }: Played['strikes'][number]) {
  const waiting = new Set(led.filter((place) => place.startsWith('plain/')));
  const fresh = new Map<string, string>();
  for (const event of waiting.size > 0 ? events : []) {
    if (event.atMs <= atMs) continue;
    if (event.type === 'send') fresh.set(event.id, nameOf(event));
    if (event.type === 'ack' && waiting.delete(fresh.get(event.id)) && waiting.size === 0) return [event.atMs - atMs];
  }
  return [];
}

function spread(timesMs: number[]) {
  const sorted = timesMs.toSorted((a, b) => a - b).map((ms) => (ms / 1000).toFixed(1));
  return sorted.length > 0 ? `median ${sorted[sorted.length >> 1]} s, of ${sorted.join(' ')}` : 'none';
}

export function report({ history: { events, logs }, findings, played, lostReplies, evidence }: Outcome): string[] {
  const count = (type: Event['type']) => eventsOf(events, type).length;
  const ended = eventsOf(events, 'ended');
  const committed = ended.filter(({ commit }) => commit).length;
  const begun = groupBy(eventsOf(events, 'send'), ({ txn }) => txn).size;
  const stored = logs.flatMap(({ records }) => records).filter(({ state }) => state !== 'marker');
  const strikes = played.flatMap((round) => round.strikes);
  const alone = (name: string) =>
    played.filter(({ strikes }) => strikes.length === 1 && strikes[0].name.includes(name));
  const outages = (name: string) => spread(alone(name).flatMap(({ strikes }) => outageMs(events, strikes[0])));
  const endedTerms = (rounds: Played[]) => rounds.reduce((sum, round) => sum + round.endedTerms, 0);
  const restarts = alone('PostgreSQL restart');
  return [
    `Faults: ${strikes.length} in ${played.length} rounds, which ended ${endedTerms(played)} terms and lost ${lostReplies} replies`,
    ...[...groupBy(strikes, ({ name }) => name)].map(([name, { length }]) => `  ${name}: ${length}`).sort(),
    `Records: ${count('send')} sent, ${count('ack')} acknowledged, ${stored.length} stored, ${count('read')} reads`,
    `Transactions: ${committed} committed, ${ended.length - committed} aborted, ${begun - ended.length} left open or in doubt`,
    `Offset commits outside transactions: ${count('commit')}. Errors that clients saw: ${count('error')}`,
    'In rounds of one fault:',
    `  from a kill until all its partitions had taken a write: ${outages('kill')}`,
    `  from a freeze over the lease until then: ${outages('freeze over')}`,
    `  takeovers after ${restarts.length} PostgreSQL restarts: ${endedTerms(restarts)}`,
    `Findings: ${KINDS.map((kind) => `${findings.filter(([each]) => each === kind).length} ${kind}`).join(', ')}`,
    ...findings.slice(0, SHOWN_FINDINGS).map(([kind, detail]) => `  ${kind}: ${detail}`),
    ...(evidence ? [`The history and the gateways' logs are in ${evidence}`] : []),
  ];
}
