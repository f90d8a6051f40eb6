import assert from 'node:assert/strict';
import { restoreDataDir } from '../../../src/restore.ts';
import { isExplained } from '../machine/gateway.ts';
import { Machine, type Setup } from '../machine/machine.ts';
import { Custody } from '../model/custody.ts';
import type { History } from '../model/history.ts';
import { Bucket } from '../world/bucket.ts';
import { Site } from './site.ts';

/** A restore makes some hundred calls, and any one fault ends it. */
const TRIES_UNDER_FAULTS = 3;

/** Runs `varve restore` on a new machine, and again if it fails or the power does. */
export async function restoreOn(setup: Setup, takeOver: boolean): Promise<Machine> {
  const { world } = setup;
  const { dice, faults } = world;
  const machine = new Machine(`m${world.next()}`, setup);
  const { isOn } = faults;
  for (let tries = 1; ; tries++) {
    faults.isOn = isOn && tries <= TRIES_UNDER_FAULTS;
    if (faults.isOn && dice.chance(0.25)) machine.doom('power loss', /./, dice.below(60));
    const { life, ports } = machine.launch();
    const restoring = restoreDataDir(ports, { ...setup.options, takeOver });
    const outcome = await life.unlessOver(restoring.catch((error: Error) => error));
    machine.reprieve();
    life.end();
    if (outcome && !(outcome instanceof Error)) break;
    world.note(`The restore ends early: ${outcome?.message}`);
    if (outcome && !isExplained(outcome)) throw outcome;
    assert(faults.isOn, `The archive cannot be restored: ${outcome?.message}`);
  }
  faults.isOn = isOn;
  world.happened('restore');
  return machine;
}

/** Starts a broker on what a restore has made. Its first audit holds it to a prefix of the history. */
export function restoredSite(machine: Machine, history: History): Site {
  machine.setup.custody.owner = machine;
  return Object.assign(new Site(machine, structuredClone(history)), { isRestored: true }).start();
}

/** Copies the bucket and the history as they are at this moment. Returns a drill, which restores that copy. */
export function prepareDrill(site: Site): () => Promise<void> {
  const { world } = site;
  const bucket = new Bucket(site.machine.setup.bucket.objects);
  const history = structuredClone(site.history);
  const setup = { ...site.machine.setup, bucket, custody: new Custody(world, bucket) };
  world.note('The bucket is copied for a drill');
  return async () => {
    const drill = restoredSite(await restoreOn(setup, true), history);
    setup.custody.owner = undefined;
    await drill.gateway();
    await drill.retire(false);
    world.happened('drill');
  };
}
