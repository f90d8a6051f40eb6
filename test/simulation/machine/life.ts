import type { Clock } from '../../../src/system/clock.ts';
import type { World } from '../world/world.ts';

/** One run of a process. Once it is over, none of its timers fires and none of its calls returns. */
export class Life {
  readonly world: World;
  readonly name: string;
  readonly clock: Clock;
  isOver = false;
  /** Is told of each moment within a call at which the process could die. */
  onMoment: (label: string) => void = () => {};
  readonly #mourners = new Set<() => void>();
  /** What has fallen due while it is frozen. */
  #held: Set<() => void> | undefined;

  constructor(world: World, name: string) {
    this.world = world;
    this.name = name;
    this.clock = {
      now: () => world.clock.now(),
      after: (delayMs, action) => {
        let isCancelled = false;
        const fire = () => void (this.isOver || isCancelled || this.#held?.add(fire) || action());
        const cancel = world.clock.after(delayMs, fire);
        return () => ((isCancelled = true), cancel());
      },
    };
  }

  get isFrozen(): boolean {
    return this.#held !== undefined;
  }

  /** Holds its timers and the ends of its calls back for a while. They then come in any order. */
  async freeze(durationMs: number): Promise<void> {
    const held = (this.#held = new Set());
    await this.world.clock.sleep(durationMs);
    this.#held = undefined;
    for (const fire of held) this.world.clock.after(this.world.dice.fraction(), fire);
  }

  /** Lets the scheduler decide when the next part of a call happens. */
  pause(label: string, usualMs: number): Promise<void> {
    return new Promise((resolve) => {
      this.clock.after(this.world.dice.delay(usualMs), () => {
        this.onMoment(label);
        if (!this.isOver) resolve();
      });
    });
  }

  /** A call that takes effect at one moment, and returns at a later one. */
  async call<Result>(label: string, usualMs: number, effect: () => Result | Promise<Result>): Promise<Result> {
    await this.pause(label, usualMs);
    this.world.note(`${this.name} ${label}`);
    try {
      return await effect();
    } finally {
      await this.pause(label, usualMs);
    }
  }

  /** The work's result, or nothing if the process dies first. */
  unlessOver<Result>(work: Promise<Result>): Promise<Result | undefined> {
    return new Promise((resolve, reject) => {
      const mourn = () => resolve(undefined);
      if (this.isOver) mourn();
      this.#mourners.add(mourn);
      work.then(resolve, reject).finally(() => this.#mourners.delete(mourn));
    });
  }

  end(): void {
    this.isOver = true;
    for (const mourn of this.#mourners) mourn();
  }
}
