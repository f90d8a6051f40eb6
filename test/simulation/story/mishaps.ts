// What befalls a machine that keeps its disk.
import { isInternalTopic } from '../../../src/storage/internal-topics.ts';
import { segmentPath } from '../../../src/storage/segment/segment-files.ts';
import { segmentFolderOf } from '../../../src/storage/storage.ts';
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

/** One of the segments that hold records and meet a condition in the catalog. */
function pickSegment({ site: { machine }, world }: Stage, where: string) {
  const id = world.dice.oneOf(machine.peek<number>(`select id from segments where liveBytes > 0 and ${where}`));
  if (id === undefined) return undefined;
  const path = segmentPath(segmentFolderOf(DATA_DIR), id);
  const holders = 'select name from topics where id in (select topicId from extents where segmentId = ?)';
  const isInternal = machine.peek<string>(holders, id).some(isInternalTopic);
  return { path, isInternal, file: machine.disk.files.get(path), key: machine.neededKeys('id = ?', id)[0] };
}

/** Damages a local copy of what the archive has too. Nothing may be lost by it. */
export async function rotCopy(stage: Stage): Promise<void> {
  const segment = pickSegment(stage, 'published = 1 and local = 1');
  if (!segment?.file) return;
  stage.world.happened('flipped bit in a local copy');
  stage.setup.custody.rotten.add(segment.path);
  segment.file.rot(stage.world.dice);
}

/** Damages a segment before its upload, or in the bucket. */
export async function rotForGood(stage: Stage): Promise<void> {
  const { world } = stage;
  const { objects } = stage.setup.bucket;
  const segment = pickSegment(stage, 'key is null') ?? pickSegment(stage, 'key is not null');
  if (!segment) return;
  world.happened('flipped bit in an only copy');
  world.hasLastingDamage = true;
  stage.isRestorable &&= !segment.isInternal;
  if (!segment.key) return void segment.file!.rot(world.dice);
  // A drill's copy of the bucket shares the old bytes.
  const bytes = Buffer.from(objects.get(segment.key)!);
  world.dice.flipBit(bytes);
  objects.set(segment.key, bytes);
}
