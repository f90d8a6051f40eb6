// What befalls a machine that keeps its disk.
import { DATA_DIR, type Death } from '../machine/machine.ts';
import type { Stage } from './stage.ts';

/** Most calls are the journal's and the catalog's, so the rarer kinds are also aimed at. */
const AIMS = [/./, /./, /journal/, /\.segment|segments$/, /^put /, /^catalog (commit|finish)/, /^(remove|delete) /];
const CRASH_WITHIN_MS = 3000;

/** Resolves once the process has died. */
export async function strike({ site, world }: Stage, death: Death): Promise<void> {
  const { machine } = site;
  const died = machine.doom(death, world.dice.oneOf(AIMS), world.dice.below(12));
  if (!(await Promise.race([died, world.clock.sleep(CRASH_WITHIN_MS)]))) machine.die(death);
}

export async function crash(stage: Stage): Promise<void> {
  const { dice } = stage.world;
  const death = () => dice.weighted({ 'power loss': 2, 'killed process': 1 });
  await strike(stage, death());
  while (dice.chance(0.3)) await stage.site.machine.doom(death(), /./, dice.below(80));
}

export async function restart(stage: Stage): Promise<void> {
  const restarting = stage.site.restart();
  if (stage.world.dice.chance(0.3)) await strike(stage, 'power loss');
  await restarting;
}

/** Lets time pass, with or without a crash in it. */
async function endure(stage: Stage, name: string): Promise<void> {
  const { world } = stage;
  world.happened(name);
  await world.clock.sleep(world.dice.below(3000));
  if (world.dice.chance(0.3)) await crash(stage);
  await world.clock.sleep(world.dice.below(1000));
  world.note(`The ${name} is over`);
}

export async function outage(stage: Stage): Promise<void> {
  stage.setup.bucket.isAway = true;
  await endure(stage, 'store outage');
  stage.setup.bucket.isAway = false;
}

export async function fillDisk(stage: Stage): Promise<void> {
  const { machine } = stage.site;
  machine.disk.capacityBytes = machine.disk.usedBytes + stage.world.dice.oneOf([0, 6000, 20_000]);
  await endure(stage, 'full disk');
  machine.disk.capacityBytes = Infinity;
}

/** Damages a flush that a later one vouches for. A start must be refused, or else lose nothing. */
export async function rotJournal(stage: Stage): Promise<void> {
  const { site, world } = stage;
  await strike(stage, 'power loss');
  const file = site.machine.disk.find(`${DATA_DIR}/journal`);
  const [write, ...later] = file.recentWrites.slice(-4);
  if (later.length < 3 || later.some(({ start, end }) => start < write.end && end > write.start)) return;
  world.happened('flipped bit in the journal');
  const mend = file.rot(world.dice, write.start, write.start + 200);
  site.onRefused = () => {
    site.onRefused = () => {};
    mend();
  };
  await site.gateway();
  site.onRefused = () => {};
}

function localSegments({ site }: Stage): string[] {
  const { files } = site.machine.disk;
  return [...files.keys()].filter((path) => path.endsWith('.segment') && files.get(path)!.durable.length > 0);
}

/** Damages a local copy of what the archive has too. Nothing may be lost by it. */
export async function rotCopy(stage: Stage): Promise<void> {
  const { site, world, setup } = stage;
  const archived = site.machine.peek<number>('select id from segments where published = 1');
  const path = world.dice.oneOf(localSegments(stage).filter((each) => archived.includes(Number(/\d+/.exec(each)))));
  if (!path) return;
  world.happened('flipped bit in a local copy');
  setup.custody.rotten.add(path);
  site.machine.disk.find(path).rot(world.dice);
}

/** Damages what may be the only copy, on disk or in the bucket. */
export async function rotForGood(stage: Stage): Promise<void> {
  const { site, world, setup } = stage;
  const { objects } = setup.bucket;
  const victim = world.dice.oneOf([...localSegments(stage), ...site.machine.neededKeys('key is not ?', null)]);
  if (!victim) return;
  world.happened('flipped bit in an only copy');
  world.hasLastingDamage = true;
  if (!objects.has(victim)) return void site.machine.disk.find(victim).rot(world.dice);
  world.dice.flipBit(objects.set(victim, Buffer.from(objects.get(victim)!)).get(victim)!);
}
