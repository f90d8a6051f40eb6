import assert from 'node:assert/strict';
import type { Broker } from '../../../src/broker.ts';
import { messageOf } from '../../../src/system/errors.ts';
import { deferred } from '../../../src/system/signal.ts';
import { isExplained, type Gateway } from '../machine/gateway.ts';
import type { Life } from '../machine/life.ts';
import type { Machine } from '../machine/machine.ts';
import { audit, checkAllEnded, rollBack } from '../model/audit.ts';
import type { History } from '../model/history.ts';
import { Surveyor, type Survey } from '../model/survey.ts';
import type { World } from '../world/world.ts';

const PATIENCE_MS = 120_000;

/** A machine, a supervisor that keeps its broker running, and the history that its clients hold it to. */
export class Site {
  readonly world: World;
  readonly machine: Machine;
  history: History;
  /** Whether its history still has to be cut back to what a restore kept. */
  isRestored = false;
  /** Whether clients reach its records through other machines too, so that a start is no time for an audit. */
  isShared = false;
  /** Is told of a start that fails. */
  onRefused: () => void = () => {};
  /** Resolves once its broker has stopped for good. */
  ended: Promise<unknown> = Promise.resolve();
  #open = deferred<Gateway | undefined>();
  #stopAsked = deferred();
  #wantsAudit = false;
  #isRetired = false;
  #life: Life | undefined;

  constructor(machine: Machine, history: History) {
    this.world = machine.setup.world;
    this.machine = machine;
    this.history = history;
  }

  /** Whether the archive has passed to another machine. Its broker must then stop, and is not started again. */
  get isDeposed(): boolean {
    return this.machine.deposedAt < Infinity;
  }

  start(): this {
    this.ended = this.world.spawn(this.#supervise());
    return this;
  }

  /** Waits until clients are let in. Returns nothing once the site has ended. */
  async gateway(): Promise<Gateway | undefined> {
    for (;;) {
      const open = this.#open;
      const gateway = await open.promise;
      if (open === this.#open) return gateway;
    }
  }

  /** For a broker that no client is using. Returns what it saw. */
  async audit(): Promise<Survey> {
    const gateway = await this.gateway();
    // A fault from before may yet end this run.
    return (await this.#life!.unlessOver(this.#audit(gateway!))) ?? this.world.clock.sleep(1).then(() => this.audit());
  }

  /** A clean stop and a start, which is audited. */
  async restart(): Promise<void> {
    await this.gateway();
    this.#wantsAudit = true;
    this.#stopAsked.resolve();
    this.#open = deferred();
    await this.gateway();
  }

  async retire(isClean: boolean): Promise<void> {
    this.#isRetired = true;
    if (isClean) this.#stopAsked.resolve();
    else this.#life?.end();
    await this.ended;
  }

  async #supervise(): Promise<void> {
    const { world } = this;
    for (let failedMs = 0, waitMs = 50; !this.#isRetired;) {
      const { life, gateway, opening } = this.machine.serve();
      this.#life = life;
      const outcome = await life.unlessOver(opening.catch((error: Error) => error));
      if (outcome instanceof Error) {
        if (!isExplained(outcome)) throw outcome;
        world.note(`${life.name} does not start: ${outcome.message}`);
        assert(failedMs < PATIENCE_MS, `${life.name} does not start: ${outcome.message}`);
        this.onRefused();
        failedMs += waitMs = Math.min(2 * waitMs, 5000);
      } else if (outcome) {
        [failedMs, waitMs] = [0, 50];
        await life.unlessOver(this.#run(outcome, gateway));
      }
      life.end();
      this.#close();
      if (this.isDeposed) break;
      await world.clock.sleep(waitMs);
    }
    this.#open.resolve(undefined);
  }

  #close(): void {
    this.#open.resolve(undefined);
    this.#open = deferred();
  }

  async #run(broker: Broker, gateway: Gateway): Promise<void> {
    const { world } = this;
    world.happened('start');
    const stopAsked = (this.#stopAsked = deferred());
    if (this.#isRetired) stopAsked.resolve();
    const isAudited =
      !this.isDeposed && !this.isShared && (this.isRestored || this.#wantsAudit || world.dice.chance(0.3));
    void world.spawn((isAudited ? this.#audit(gateway) : Promise.resolve()).then(() => this.#open.resolve(gateway)));
    const failure = await Promise.race([broker.failed, stopAsked.promise]);
    if (failure) world.note(`${this.machine.name} fails: ${failure.message}`);
    assert(!failure || this.isDeposed || /journal|catalog/.test(failure.message), `It stops: ${messageOf(failure)}`);
    if (!failure) world.happened('clean stop');
    await broker.stop().catch((error) => isExplained(error) || Promise.reject(error));
  }

  async #audit(gateway: Gateway): Promise<Survey> {
    const survey = await new Surveyor(this.world, gateway).survey(this.history);
    if (this.isRestored) rollBack(this.history, survey);
    audit(this.history, survey, this.world.next());
    if (this.isRestored) checkAllEnded(survey, this.world);
    this.world.happened('audit');
    this.isRestored = this.#wantsAudit = false;
    return survey;
  }
}
