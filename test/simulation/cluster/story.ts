// One seed of a cluster: load, mishaps that may overlap, a calm in which all must come right, and a restore.
import { Database } from '../machine/database.ts';
import { CATALOG_PATH } from '../machine/machine.ts';
import { LATE_UPLOAD_MS } from '../machine/store-port.ts';
import { Stage } from '../story/stage.ts';
import { converge } from '../story/story.ts';
import type { World } from '../world/world.ts';
import { Cluster, UNFINISHED } from './cluster.ts';
import * as mishaps from './mishaps.ts';
import { prepareDrill } from './restore.ts';

const FAILURES = { kill: 3, killSteward: 2, killHeir: 2, freeze: 5, misjudge: 5, cut: 5 };
const OUTAGES = { catalogOutage: 2, storeOutage: 2 };
const CHANGES = { restart: 4, drain: 4, join: 3, move: 4 };
/** Those that may fall into another, since they turn no gateway on or off. */
const ASIDES = { freeze: 3, cut: 3, catalogOutage: 1, storeOutage: 1, drain: 1, move: 1 };

async function open(stage: Stage): Promise<Cluster> {
  const { setup, world } = stage;
  const lease = world.dice.oneOf([1000, 1000, 3000]);
  // No gateway may stand still for longer than deletions wait.
  Object.assign(setup.options, { catalog: 'postgres://catalog/varve', lease, deleteDelay: 3 * lease + LATE_UPLOAD_MS });
  setup.limits.largeFlushBytes = world.dice.oneOf([1000, 5000, Infinity, Infinity]);
  const database = new Database();
  await database.catalog(CATALOG_PATH);
  return new Cluster(setup, stage.site.history, database).start(2 + world.dice.below(2));
}

export async function tellOfCluster(world: World): Promise<void> {
  const { dice, clock, faults } = world;
  const stage = new Stage(world);
  const cluster = await open(stage);
  let drill: (() => Promise<void>) | undefined;
  let offers = 0;
  stage.setup.custody.onChange = () => {
    if (stage.isSettled && dice.below(++offers) === 0) drill = prepareDrill(cluster);
  };

  faults.addThoseOfCluster();
  faults.isOn = true;
  await stage.enter(cluster);
  for (let left = 1 + dice.below(4); left > 0; left--) {
    await clock.sleep(dice.below(1500));
    const aside = dice.chance(0.4) && clock.sleep(dice.delay(500)).then(() => mishaps[dice.weighted(ASIDES)](cluster));
    await Promise.all([mishaps[dice.weighted({ ...FAILURES, ...OUTAGES, ...CHANGES })](cluster), aside]);
  }
  if (dice.chance(0.1)) await mishaps.loneCatalogOutage(cluster);
  await clock.sleep(dice.below(1000));
  faults.isOn = false;
  world.note('The faults stop');
  await stage.stopLoad();
  // A calm's leaps make every coordinator load again, which would hide a transaction that is stuck.
  await (dice.chance(0.2) ? cluster.settle(UNFINISHED).then(() => converge(stage)) : cluster.audit());
  stage.isSettled = false;

  if (dice.chance(0.5)) {
    await cluster.turnOff(true);
    return prepareDrill(cluster, true)();
  }
  await cluster.settle(UNFINISHED);
  await cluster.turnOff(false);
  await drill?.();
}
