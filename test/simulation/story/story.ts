// One seed: load, a few mishaps among the faults, an audit or a calm in which all must come right, and a restore.
import assert from 'node:assert/strict';
import { checkAllEnded } from '../model/audit.ts';
import { findLeftover, findStray } from '../model/leftovers.ts';
import type { World } from '../world/world.ts';
import * as mishaps from './mishaps.ts';
import { prepareDrill } from './restore.ts';
import { Stage } from './stage.ts';
import * as successions from './successions.ts';

const MISHAPS = { crash: 12, restart: 2, outage: 3, fillDisk: 3, rotJournal: 2, rotCopy: 2, rotForGood: 1 };
const SUCCESSIONS = { loseDisk: 3, move: 1, takeOver: 2, startStaleCopy: 1, startStranger: 1 };
const MINUTE_MS = 60_000;
/** The calm passes in leaps, each followed by a moment in which the broker works. */
const LEAPS_MS = [...Array(6).fill(MINUTE_MS), ...Array(4).fill(11 * MINUTE_MS), ...Array(6).fill(6 * 60 * MINUTE_MS)];
const WORK_MS = 1500;

export async function converge(stage: Stage): Promise<void> {
  const { world, site } = stage;
  world.happened('calm');
  // Offload is not asked for: it has to catch up by itself.
  const loadEndedAt = world.next();
  let leftover: string | undefined;
  let base = 0;
  for (const [count, leapMs] of LEAPS_MS.entries()) {
    world.clock.skip(leapMs);
    await world.clock.sleep(WORK_MS);
    // Checkpoints go on in a quiet archive, so the newest always has some manifests to replace.
    base ||= site.machine.peek<number>('select max(base) from manifests')[0];
    leftover = findLeftover(site.machine, site.history, base);
    if (count > 0 && (!leftover || world.hasLastingDamage)) break;
  }
  assert(!leftover || world.hasLastingDamage, leftover);
  site.history.archivedAt = loadEndedAt;
  checkAllEnded(await site.audit(), world);
  // The file of a commit in doubt stays until the next start.
  if (!findStray(site.machine) || world.hasLastingDamage) return;
  await site.restart();
  await world.clock.sleep(WORK_MS);
  assert.equal(findStray(site.machine), undefined, 'A file that is not needed stays on disk');
}

export async function tell(world: World): Promise<void> {
  const { dice, clock } = world;
  const stage = new Stage(world);
  // Any state of the bucket may be the one that is restored, and more likely one that must not be ahead of its turn.
  let drill: (() => Promise<void>) | undefined;
  let offers = 0;
  stage.setup.custody.onChange = (isDropping) => {
    const weight = isDropping ? 10 : 1;
    if (stage.isSettled && stage.isRestorable && dice.below((offers += weight)) < weight)
      drill = prepareDrill(stage.site);
  };

  world.faults.isOn = true;
  if (dice.chance(0.1)) void stage.site.machine.doom('power loss', /./, dice.below(80));
  await stage.enter(stage.site.start());
  for (let left = 1 + dice.below(3); left > 0; left--) {
    await clock.sleep(dice.below(2000));
    await stage.site.gateway();
    const name = dice.weighted({ ...MISHAPS, ...(stage.isRestorable && SUCCESSIONS) });
    await { ...mishaps, ...successions }[name](stage);
  }
  await clock.sleep(dice.below(1000));
  stage.site.machine.reprieve();
  world.faults.isOn = false;
  world.note('The faults stop');
  await stage.stopLoad();
  await stage.site.gateway();
  // A calm costs as much as all the rest.
  await (dice.chance(0.3) ? converge(stage) : stage.site.audit());

  const chosen = stage.isRestorable && (!drill || dice.chance(0.3)) ? prepareDrill(stage.site) : drill;
  await stage.site.retire(false);
  await chosen?.();
}
