// A fault run: rounds of faults on three gateways, with a wait for recovery after each, and a verdict.
import { mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCluster, type Cluster } from '../../../tools/services/cluster.ts';
import { leaders } from './audit.ts';
import { roleOf } from './clients.ts';
import { FAULTS, LEASE_MS, PROCESS_FAULTS } from './faults.ts';
import { nameOf } from './history.ts';
import { GATEWAYS, type Round } from './schedule.ts';
import { eventually, setStage, type Stage } from './stage.ts';

/** Low, so that a run seals, evicts, merges and deletes all the time. */
const LIMITS = ['--segment-age', '10s', '--local-size', '8MiB', '--delete-delay', '30s'];
const ARGS = [...LIMITS, '--lease', `${LEASE_MS}ms`, '--initial-rebalance-delay', '500ms'];
const CAST = {
  go: ['producer', 'burster', 'transactor', 'reader', 'copier-1', 'copier-2', 'classic-1', 'classic-2', 'consumer'],
  java: ['producer-java', 'transactor-java', 'consumer-java'],
};
/** Writes must resume after each round. Everything must after this many, or a later fault could hide that it had not. */
const ROUNDS_PER_CALM = 8;

export type Played = Awaited<ReturnType<typeof play>>;
export type Outcome = Awaited<ReturnType<typeof runFaults>>;

async function standingEpochs({ postgres, catalogUrl }: Cluster) {
  return (await postgres.query<{ epoch: string }>('select epoch from fences', catalogUrl)).map(({ epoch }) => epoch);
}

/** Does what a supervisor and an operator would. Returns whether every gateway serves again. */
function mend({ gateways }: Cluster, { strikes }: Round) {
  const drained = strikes.flatMap(({ name, victim }) => (name === 'drain' ? gateways[victim] : []));
  return eventually(async () => {
    const steps = [
      ...gateways.map(async (gateway) => (gateway.pid ? gateway.admin('/cluster') : gateway.start())),
      ...drained.map((gateway) => gateway.admin('/drain', { undo: true })),
    ];
    return (await Promise.allSettled(steps)).every(({ status }) => status === 'fulfilled');
  });
}

async function play(stage: Stage, round: Round) {
  const { cluster } = stage;
  const before = await standingEpochs(cluster);
  const places = await leaders(cluster.gateways[0].address).catch(() => []);
  const onRefusal = ({ message }: Error) =>
    stage.events.push({ type: 'error', client: 'operator', atMs: Date.now(), message });
  const pids = cluster.gateways.map(({ pid }) => pid);
  for (const partition of round.bursts) stage.tell(`burst ${partition}`);
  const strikes = await Promise.all(
    round.strikes.map(async (strike) => {
      const victim = cluster.gateways[strike.victim];
      await sleep(strike.delayMs);
      const atMs = Date.now();
      await FAULTS[strike.name]({ cluster, victim, dice: strike.dice, onRefusal });
      return { ...strike, atMs, led: places.filter(({ leader }) => leader === victim.address).map(nameOf) };
    }),
  );
  const complain = (type: 'alarm' | 'stall', at: number, what: string) => {
    const message = `${what}:\n${cluster.gateways[at].output().slice(-2000)}`;
    stage.events.push({ type, client: `Gateway ${at}`, atMs: Date.now(), message });
  };
  cluster.gateways.forEach(({ pid }, at) => {
    const wasStruck = strikes.some(
      ({ name, victim }) => victim === at && name in PROCESS_FAULTS && !/freeze/.test(name),
    );
    if (!wasStruck && (!pid || pid !== pids[at])) complain('alarm', at, 'that it ended by itself');
  });
  const isMended = await mend(cluster, round);
  for (const [at, gateway] of cluster.gateways.entries())
    if (!isMended && !(await gateway.isReady())) complain('stall', at, 'does not serve');
  const hasRecovered = isMended && (await stage.progress(stage.names.filter((name) => roleOf(name) === 'producer')));
  // A needless takeover would come a lease after PostgreSQL is back.
  if (strikes.length === 1 && strikes[0].name.endsWith('PostgreSQL restart')) await sleep(1.5 * LEASE_MS);
  const after = await standingEpochs(cluster);
  return { strikes, hasRecovered, endedTerms: before.filter((epoch) => !after.includes(epoch)).length };
}

/** Returns the folder. */
async function keepEvidence({ cluster }: Stage, record: object) {
  const folder = await mkdtemp(join(tmpdir(), 'varve-faults-'));
  await writeFile(join(folder, 'run.json'), JSON.stringify(record));
  for (const [at, gateway] of cluster.gateways.entries())
    await writeFile(join(folder, `gateway-${at}.log`), [...gateway.pastOutputs, gateway.output()].join('\n'));
  return folder;
}

interface Options {
  onPlayed?(played: Played): void;
  /** Keeps the history and the logs even if there are no findings. */
  keep?: boolean;
}

export async function runFaults(rounds: Iterable<Round>, { onPlayed, keep }: Options = {}) {
  const cluster = await startCluster({ gateways: GATEWAYS, relayed: true, args: ARGS });
  let stage: Stage | undefined;
  try {
    stage = await setStage(cluster, CAST);
    const played: Played[] = [];
    if (await stage.progress()) {
      for (const round of rounds) {
        played.push(await play(stage, round));
        onPlayed?.(played.at(-1));
        if (!played.at(-1).hasRecovered) break;
        if (played.length % ROUNDS_PER_CALM === 0 && !(await stage.progress())) break;
      }
    }
    const { history, findings } = await stage.judge();
    const relays = cluster.gateways.flatMap((gateway) => Object.values(gateway.relays));
    const lostReplies = relays.reduce((sum, relay) => sum + relay.lostReplies, 0);
    const evidence = keep || findings.length > 0 ? await keepEvidence(stage, { findings, played, history }) : undefined;
    return { history, findings, played, lostReplies, evidence };
  } finally {
    stage?.stop();
    await cluster.stop();
  }
}
