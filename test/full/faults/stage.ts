// A cluster with clients at work on it: how it starts, how to wait for it, and how it is judged.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../../src/system/errors.ts';
import type { Cluster } from '../../../tools/services/cluster.ts';
import { createTopic } from '../../support/records.ts';
import { audit, withWire } from './audit.ts';
import { check, type Finding } from './checker.ts';
import { PARTITIONS, roleOf, startClients, TOPICS, type Cast } from './clients.ts';
import { nameOf, type Event, type History } from './history.ts';

/** What has not happened in a calm of this length counts as stuck. It is far more than a loaded machine needs. */
const PATIENCE_MS = 180_000;

export type Stage = Awaited<ReturnType<typeof setStage>>;

/** Returns whether it came to hold. */
export async function eventually(holds: () => unknown, pauseMs = 200) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(pauseMs))
    if (await holds()) return true;
  return false;
}

/** What a client must do to count as alive. A member may have no partitions, so its group stands for it. */
function dutiesOf(name: string): string[] {
  const role = roleOf(name);
  const each = (who: string, topic: string) => PARTITIONS.map((partition) => `${who} ${nameOf({ topic, partition })}`);
  if (role === 'producer') return each(name, 'plain');
  if (role === 'transactor') return [name];
  if (role === 'burster') return [];
  return role === 'reader' ? [...each(name, 'atomic'), ...each(name, 'copies')] : each(role, 'atomic');
}

export async function setStage(cluster: Cluster, cast: Cast) {
  const addresses = cluster.gateways.map(({ address }) => address);
  for (const topic of TOPICS) {
    await withWire(addresses[0], (wire) =>
      createTopic(wire, topic, PARTITIONS.length, { 'max.message.bytes': 8 << 20 }),
    );
  }
  const clients = await startClients(addresses, cast);
  const { events, names } = clients;

  /** Waits until `meets` has named each duty, from the event at `from` on. A wait in vain goes into the history. */
  async function expect(duties: string[], from: number, meets: (event: Event) => string | false) {
    const due = new Set(duties);
    await eventually(() => {
      for (; from < events.length; from++) due.delete(meets(events[from]) || '');
      return due.size === 0;
    });
    for (const client of due) events.push({ type: 'stall', client, atMs: Date.now(), message: 'made no progress' });
    return due.size === 0;
  }

  /** Returns whether these clients come to write and read records that are sent from now on. */
  function progress(who = names) {
    const sinceMs = Date.now();
    const fresh = new Map<string, string>();
    return expect(who.flatMap(dutiesOf), events.length, (event) => {
      if (event.type === 'send' && event.atMs > sinceMs) fresh.set(event.id, nameOf(event));
      if (event.type === 'ended') return event.commit && event.client;
      if ((event.type !== 'ack' && event.type !== 'read') || !fresh.has(event.id)) return false;
      return `${(event.type === 'read' && event.group) || event.client} ${fresh.get(event.id)}`;
    });
  }

  const hasFailed = () => events.some(({ type }) => type === 'stall' || type === 'alarm');

  /** Stops the writers, and audits until the readers have caught up, or `isFinal` says that waiting is of no use. */
  async function judge(isFinal = (findings: Finding[]) => findings.length === 0 || hasFailed()) {
    clients.tell('finish');
    const writers = names.filter((name) => ['producer', 'burster', 'transactor'].includes(roleOf(name)));
    await expect(writers, 0, ({ type, client }) => type === 'done' && client);
    let history: History = { events, logs: [], readers: [], copied: [] };
    let findings: Finding[] = [];
    await eventually(async () => {
      try {
        // So that the audit reads from the bucket.
        await cluster.gateways[0].admin('/offload', { evict: true });
        findings = check((history = await audit(addresses[0], clients)));
      } catch (error) {
        findings = [['stuck', `The audit failed: ${messageOf(error)}`]];
        return false;
      }
      return isFinal(findings);
    }, 2000);
    return { history, findings };
  }

  return { ...clients, cluster, progress, judge };
}
