import assert from 'node:assert/strict';
import type { Database } from '../machine/database.ts';
import type { Setup } from '../machine/machine.ts';
import { audit } from '../model/audit.ts';
import type { History } from '../model/history.ts';
import { Surveyor, type Survey } from '../model/survey.ts';
import type { World } from '../world/world.ts';
import { CatalogServer } from './catalog-server.ts';
import { Host } from './host.ts';
import { Router } from './router.ts';

const MAX_GATEWAYS = 4;
const PATIENCE_MS = 60_000;

const LIVE = "select epoch from gateways where state != 'fenced'";
/** What may not last, and the rows that show it. */
const UNREST = {
  'A fenced term is not released': "select epoch from gateways where state = 'fenced'",
  'A slot has no live owner': `select id from slots where owner not in (${LIVE})`,
  'A slot is not handed over': 'select id from slots where target != 0',
  'A term that has ended has rows in the journal': `select epoch from journal where epoch not in (${LIVE})`,
  'There is no steward': `select 1 from meta where name = 'steward' and cast(value as integer) not in (${LIVE})`,
  'A notice is not dealt with': 'select epoch from pulses where done < (select max(number) from notices)',
};

/** What may not last once the load has stopped. */
export const UNFINISHED = {
  'Rows stay in the journal': 'select epoch from journal',
  'A transaction stays open': 'select producerId from producers where transactionStart >= 0',
};

/** Gateways on one catalog and one bucket. To the load and the model, it is a site. */
export class Cluster {
  readonly world: World;
  readonly setup: Setup;
  readonly history: History;
  readonly server: CatalogServer;
  readonly hosts: Host[] = [];
  readonly router: Router;
  /** Never runs. The model looks into the catalog through it. */
  readonly machine: Host;

  constructor(setup: Setup, history: History, database: Database) {
    this.world = setup.world;
    this.setup = setup;
    this.history = history;
    this.server = new CatalogServer(this.world, database);
    for (let port = 1; port <= MAX_GATEWAYS; port++) this.hosts.push(new Host(this, port));
    this.router = new Router(this.world, this.hosts);
    this.machine = setup.custody.owner = new Host(this, 0);
  }

  get running(): Host[] {
    return this.hosts.filter(({ isOn }) => isOn);
  }

  get epochs(): number[] {
    return this.machine.peek('select epoch from gateways order by epoch');
  }

  start(count: number): this {
    for (const host of this.hosts.slice(0, count)) host.turnOn();
    return this;
  }

  async gateway(): Promise<Router> {
    return this.router;
  }

  async #until(findFault: () => string | undefined | false): Promise<void> {
    const { clock } = this.world;
    for (let fault, deadlineMs = clock.now() + PATIENCE_MS; (fault = findFault()); await clock.sleep(100)) {
      assert(clock.now() < deadlineMs, fault);
    }
  }

  /** Waits until each gateway that runs has one term, and nothing is on its way. */
  settle(more: Record<string, string> = {}): Promise<void> {
    const faults = { ...UNREST, ...more };
    return this.#until(() => {
      const absent = this.running.find((host) => host.isFenced || !host.gateway.connect());
      if (absent) return `${absent.name} does not join`;
      if (this.epochs.length > this.running.length) return 'A gateway that is gone keeps its term';
      return Object.keys(faults).find((fault) => this.machine.peek(faults[fault]).length > 0);
    });
  }

  /** For a cluster that no client is using. After a restore, `cutBack` first fits the history to what it shows. */
  async audit(cutBack?: (history: History, survey: Survey) => void): Promise<Survey> {
    await this.settle();
    const survey = await new Surveyor(this.world, this.router).survey(this.history);
    cutBack?.(this.history, survey);
    audit(this.history, survey, this.world.next());
    this.world.happened('audit');
    return survey;
  }

  async turnOff(isClean: boolean): Promise<void> {
    const stops: Promise<void>[] = [];
    for (const host of this.running) {
      stops.push(host.turnOff(isClean));
      await (this.world.dice.chance(0.3) ? stops.at(-1) : this.world.clock.sleep(this.world.dice.delay(20)));
    }
    await Promise.all(stops);
  }
}
