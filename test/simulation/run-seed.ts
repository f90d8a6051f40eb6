import { tell } from './story/story.ts';
import { replaceAmbient } from './world/ambient.ts';
import { World } from './world/world.ts';

/** Some twenty times what a long seed takes. */
const MAX_EVENTS = 300_000;

/** One at a time, since it replaces some of Node's own functions. */
export async function runSeed(seed: number, story = tell): Promise<{ world: World; failure?: Error }> {
  const world = new World(seed);
  const putBack = replaceAmbient(world.clock, world.dice);
  // Either would end a real broker.
  const onUncaught = (error: unknown) => world.fail(error);
  process.on('unhandledRejection', onUncaught).on('uncaughtException', onUncaught);
  try {
    await world.clock.run(Promise.race([story(world), world.broken.promise]), MAX_EVENTS);
    return { world };
  } catch (error) {
    return { world, failure: error as Error };
  } finally {
    world.count('events', world.clock.tick);
    putBack();
    process.off('unhandledRejection', onUncaught).off('uncaughtException', onUncaught);
  }
}
