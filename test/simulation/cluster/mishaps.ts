// What befalls a cluster. Each ends with the gateways back on their lines, but does not wait for the cluster to heal.
import assert from 'node:assert/strict';
import { fenceGateway } from '../../../src/catalog/queries/gateway.ts';
import { AlterPartitionReassignments } from '../../../src/protocol/generated/messages.ts';
import { deferred } from '../../../src/system/signal.ts';
import { Clients } from '../load/client.ts';
import { MemoryDisk } from '../machine/memory-disk.ts';
import type { Cluster } from './cluster.ts';
import type { Host } from './host.ts';

const AIMS = [/./, /flushFrame/, /commitGatewaySeal|beginSealUpload/, /^put /, /passSlots|inherit|release/, /Marker/];
const CALLS = [/./, /flushFrame/, /flushFrame/, /flushFrame/, /Seal/, /Manifest|Rewrite|[sS]lots|[tT]opic$/];
const AIM_MS = 1500;
const STEWARD = "select cast(value as integer) from meta where name = 'steward'";

/** Up to so many leases. */
const someTime = ({ world, setup }: Cluster, leases: number) => world.dice.below(leases * setup.options.lease);
const pause = (cluster: Cluster, leases: number) => cluster.world.clock.sleep(someTime(cluster, leases));

function pick(cluster: Cluster, query?: string): Host {
  const epochs = query ? cluster.machine.peek(query) : [];
  return cluster.running.find(({ epoch }) => epochs.includes(epoch)) ?? cluster.router.anyHost();
}

async function wipe(cluster: Cluster, host: Host, aim = cluster.world.dice.oneOf(AIMS)): Promise<void> {
  const { dice } = cluster.world;
  const died = host.doom('killed process', aim, dice.below(6));
  if (!(await Promise.race([died, pause(cluster, 1)]))) host.die('killed process');
  await host.turnOff(false);
  host.disk = new MemoryDisk();
}

export async function kill(cluster: Cluster, victim?: Host): Promise<void> {
  const host = victim ?? (await nextCaller(cluster));
  await wipe(cluster, host);
  await pause(cluster, cluster.world.dice.oneOf([0, 3]));
  if (cluster.running.length < 2 || cluster.world.dice.chance(0.7)) host.turnOn();
}

export function killSteward(cluster: Cluster): Promise<void> {
  cluster.world.happened('death of the steward');
  return kill(cluster, pick(cluster, STEWARD));
}

export async function killHeir(cluster: Cluster): Promise<void> {
  const { world, machine, setup } = cluster;
  const first = pick(cluster);
  await wipe(cluster, first);
  const heirs = 'select heir from gateways where heir != 0';
  for (let ms = 0; ms < 2 * setup.options.lease && !machine.peek(heirs).length; ms += 10) await world.clock.sleep(10);
  const heir = cluster.running.find(({ epoch }) => machine.peek(heirs).includes(epoch));
  if (heir) {
    world.happened('death of an heir');
    await wipe(cluster, heir, /./);
  }
  first.turnOn();
  heir?.turnOn();
}

/** The gateway that next makes a call of some kind, at that moment. Any, if none does. */
async function nextCaller(cluster: Cluster): Promise<Host> {
  const aim = cluster.world.dice.oneOf(CALLS);
  const caller = deferred<Host>();
  for (const host of cluster.running) host.onCall = (name) => aim.test(name) && caller.resolve(host);
  return (await Promise.race([caller.promise, cluster.world.clock.sleep(AIM_MS)])) ?? pick(cluster);
}

export async function freeze(cluster: Cluster): Promise<void> {
  const { life } = await nextCaller(cluster);
  const durationMs = someTime(cluster, 2.5);
  if (life.isFrozen) return;
  cluster.world.happened(`freeze ${durationMs > cluster.setup.options.lease ? 'longer' : 'shorter'} than the lease`);
  await life.freeze(durationMs);
}

export async function cut(cluster: Cluster): Promise<void> {
  const { world } = cluster;
  const host = await nextCaller(cluster);
  const all = ['catalog', 'bucket', 'peers', 'clients'] as const;
  for (const what of new Set([world.dice.oneOf(all), ...all.filter(() => world.dice.chance(0.3))])) {
    world.happened(`gateway cut off from its ${what}`);
    if (what === 'bucket') host.isCutOff = true;
    else host.cuts.add(what);
  }
  // Long enough, now and then, to be fenced as stranded.
  await pause(cluster, host.isCutOff ? 12 : 3);
  host.isCutOff = false;
  host.cuts.clear();
}

/** As by a gateway whose clock runs fast. Nothing but the fence may be needed to keep the promises. */
export async function misjudge(cluster: Cluster): Promise<void> {
  const { cuts, epoch } = await nextCaller(cluster);
  cluster.world.happened('gateway fenced unawares');
  cuts.add('heartbeats');
  const { commit } = await cluster.server.begin(undefined);
  await commit((db) => fenceGateway(db, epoch));
  await pause(cluster, 2);
  cuts.delete('heartbeats');
}

async function away(cluster: Cluster, name: string, service: { isAway: boolean }): Promise<void> {
  cluster.world.happened(name);
  service.isAway = true;
  await pause(cluster, 3);
  service.isAway = false;
}

export const catalogOutage = (cluster: Cluster) => away(cluster, 'catalog outage', cluster.server);
export const storeOutage = (cluster: Cluster) => away(cluster, 'store outage', cluster.setup.bucket);

export async function restart(cluster: Cluster): Promise<void> {
  const host = pick(cluster);
  await host.turnOff(true);
  await pause(cluster, 1);
  host.turnOn();
}

export async function drain(cluster: Cluster): Promise<void> {
  const { gateway } = pick(cluster);
  if (await gateway.drain(false)) cluster.world.happened('drain');
  await pause(cluster, 1);
  await gateway.drain(true);
}

export async function join(cluster: Cluster): Promise<void> {
  const host = cluster.hosts.find(({ isOn }) => !isOn);
  if (host) cluster.world.happened('new gateway');
  host?.turnOn();
}

export async function move(cluster: Cluster): Promise<void> {
  const { world, router, machine } = cluster;
  for (let left = 3, target; left > 0 && (target = new Clients(cluster).target()); left--) {
    const nodeId = world.dice.oneOf(machine.peek<number>('select nodeId from gateways'));
    const partitions = [{ partitionIndex: target[1].index, replicas: nodeId ? [nodeId] : null }];
    const reply = await router.call(AlterPartitionReassignments, 0, { topics: [{ name: target[0].name, partitions }] });
    if (reply?.responses[0]?.partitions[0].errorCode === 0) world.happened('move of one partition');
    await world.clock.sleep(world.dice.delay(200));
  }
}

/** With no other fault, nobody may look dead. */
export async function loneCatalogOutage(cluster: Cluster): Promise<void> {
  const { world, setup } = cluster;
  world.faults.isOn = false;
  await world.clock.sleep(2 * setup.options.lease);
  await cluster.settle();
  const before = cluster.epochs;
  await away(cluster, 'catalog outage with no other fault', cluster.server);
  await world.clock.sleep(2 * setup.options.lease);
  assert.deepEqual(cluster.epochs, before, 'An outage of the catalog has caused a takeover');
  world.faults.isOn = true;
}
