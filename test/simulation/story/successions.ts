// The ways in which a second machine comes to the same archive.
import assert from 'node:assert/strict';
import { within } from '../../../src/system/within.ts';
import { CATALOG_PATH, Machine } from '../machine/machine.ts';
import { strike } from './mishaps.ts';
import { restoredSite, restoreOn } from './restore.ts';
import { Site } from './site.ts';
import type { Stage } from './stage.ts';

const OUSTED_WITHIN_MS = 90_000;

function depose(stage: Stage, machine = stage.site.machine): void {
  machine.deposedAt = stage.world.next();
  stage.setup.custody.owner = undefined;
  stage.isSettled = false;
}

async function mustStop({ world, machine, ended }: Site): Promise<void> {
  assert(await within(ended, OUSTED_WITHIN_MS, world.clock), `${machine.name} runs on beside the archive's writer`);
}

export async function loseDisk(stage: Stage): Promise<void> {
  const { site, world, setup } = stage;
  await strike(stage, 'power loss');
  world.happened('lost disk');
  depose(stage);
  await site.retire(false);
  if (world.dice.chance(0.15)) {
    // The first replacement is lost too, before it has served anyone.
    const machine = await restoreOn(setup, true);
    const { life, opening } = machine.serve();
    opening.catch(() => {});
    await world.clock.sleep(world.dice.below(300));
    life.end();
    depose(stage, machine);
  }
  await stage.enter(restoredSite(await restoreOn(setup, true), site.history));
}

/** After a clean stop, a restore needs no --take-over and loses nothing. */
export async function move(stage: Stage): Promise<void> {
  const { site, world, setup } = stage;
  world.faults.isOn = false;
  await site.restart();
  const stoppedAt = world.next();
  await site.retire(true);
  world.happened('move after a clean stop');
  depose(stage);
  world.faults.isOn = true;
  const history = { ...site.history, archivedAt: stoppedAt };
  await stage.enter(restoredSite(await restoreOn(setup, false), history));
}

/** The old broker keeps its clients. Cut off from the bucket, it learns of the restore only when much has changed. */
export async function takeOver(stage: Stage): Promise<void> {
  const { site: old, world, setup } = stage;
  world.happened('restore beside a running broker');
  old.machine.isCutOff = world.dice.chance(0.5);
  depose(stage);
  const machine = await restoreOn(setup, true);
  if (!old.machine.isCutOff) await mustStop(old);
  await stage.enter(restoredSite(machine, old.history));
  if (old.machine.isCutOff) await world.clock.sleep(world.dice.below(3 * setup.options.deleteDelay));
  old.machine.isCutOff = false;
  await mustStop(old);
}

/** A broker with an empty disk is given the same archive. */
export async function startStranger({ world, setup }: Stage): Promise<void> {
  world.happened('new broker on the same archive');
  const machine = Object.assign(new Machine(`m${world.next()}`, setup), { deposedAt: world.next() });
  const { life, opening } = machine.serve();
  const outcome = await opening.catch((error: Error) => error);
  life.end();
  assert(outcome instanceof Error, 'A new broker has started on an archive that is in use');
}

/** A copy of the data directory is started, with clients of its own, after the original has moved on. */
export async function startStaleCopy(stage: Stage): Promise<void> {
  const { site, world, setup } = stage;
  const disk = site.machine.disk.afterPowerLoss(world.dice);
  const catalog = disk.find(CATALOG_PATH);
  catalog.database = catalog.database!.copy();
  const copy = new Site(new Machine(`m${world.next()}`, setup, disk), structuredClone(site.history));
  await site.restart();
  await stage.offload();
  await world.clock.sleep(world.dice.below(2000));
  world.happened('stale copy');
  copy.machine.deposedAt = world.next();
  copy.machine.isCutOff = world.dice.chance(0.5);
  stage.load(copy.start());
  if (copy.machine.isCutOff) await world.clock.sleep(world.dice.below(3000));
  copy.machine.isCutOff = false;
  await mustStop(copy);
}
