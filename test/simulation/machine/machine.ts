import { pino, type Logger } from 'pino';
import { openBroker, type Broker, type Ports } from '../../../src/broker.ts';
import type { BrokerOptions } from '../../../src/options.ts';
import * as wiring from '../../../src/wiring.ts';
import type { Custody } from '../model/custody.ts';
import type { Bucket } from '../world/bucket.ts';
import type { World } from '../world/world.ts';
import { catalogPort } from './catalog-port.ts';
import { diskPort } from './disk-port.ts';
import { Gateway, isExplained } from './gateway.ts';
import { Life } from './life.ts';
import { MemoryDisk } from './memory-disk.ts';
import { storePort } from './store-port.ts';

export const DATA_DIR = '/data';
export const CATALOG_PATH = `${DATA_DIR}/catalog.db`;
/** A copy passes for its original, as a snapshot of the whole disk would. */
const identifyFile = async () => ['the same'];

/** What a machine is plugged into, and how its broker is set. */
export interface Setup {
  world: World;
  bucket: Bucket;
  custody: Custody;
  options: BrokerOptions;
  limits: Partial<Ports>;
}

export type Death = 'power loss' | 'killed process';

const quiet = pino({ level: 'silent' });

/** A disk, and the processes that run on it one after another. */
export class Machine {
  readonly name: string;
  readonly setup: Setup;
  disk: MemoryDisk;
  /** Whether it cannot reach the bucket, though others can. */
  isCutOff = false;
  /** When a restore began to take its place. */
  deposedAt = Infinity;
  #life: Life | undefined;
  #doom: { death: Death; during: RegExp; momentsLeft: number; onDeath(hasDied: true): void } | undefined;

  constructor(name: string, setup: Setup, disk = new MemoryDisk()) {
    this.name = name;
    this.setup = setup;
    this.disk = disk;
  }

  /** Starts a process. */
  launch(): { life: Life; ports: Ports } {
    const { world, bucket, custody, limits } = this.setup;
    const life = (this.#life = new Life(world, this.name));
    const { disk } = this;
    life.onMoment = (label) => {
      const doom = this.#doom;
      if (doom?.during.test(label) && doom.momentsLeft-- === 0) this.die(doom.death);
    };
    const link = {
      isAway: () => bucket.isAway || this.isCutOff,
      onStored: (key: string) => custody.onStored(this, key),
      beforeDeletion: (key: string) => custody.beforeDeletion(this, key),
    };
    const ports: Ports = {
      ...{ ...limits, wiring, clock: life.clock, logger: this.#logger() },
      disk: diskPort(life, disk, (path) => custody.beforeRemoval(this, path)),
      openCatalog: (path) => catalogPort(life, disk, path),
      openStore: () => storePort(life, bucket, disk, link),
    };
    return { life, ports };
  }

  serve(): { life: Life; gateway: Gateway; opening: Promise<Broker> } {
    const { life, ports } = this.launch();
    const gateway = new Gateway(life);
    return { life, gateway, opening: openBroker(this.setup.options, { identifyFile, ...ports, network: gateway }) };
  }

  /** Ends a process in the middle of some call whose label matches, so that short windows are hit too. */
  doom(death: Death, during: RegExp, momentsLeft: number): Promise<true> {
    return new Promise((onDeath) => (this.#doom = { death, during, momentsLeft, onDeath }));
  }

  reprieve(): void {
    this.#doom = undefined;
  }

  die(death: Death): void {
    const { world } = this.setup;
    world.happened(death);
    this.#doom?.onDeath(true);
    this.#doom = undefined;
    this.#life?.end();
    if (death === 'power loss') this.disk = this.disk.afterPowerLoss(world.dice);
  }

  peek<Value>(query: string, ...parameters: unknown[]): Value[] {
    return this.disk.files.get(CATALOG_PATH)?.database?.peek<Value>(query, ...parameters) ?? [];
  }

  /** The keys of the matching segments that hold extents. One that is not uploaded has null. */
  neededKeys(where: string, value: unknown): (string | null)[] {
    return this.peek(`select key from segments where ${where} and id in (select segmentId from extents)`, value);
  }

  /** An error that is logged with its stack is one that the broker did not expect. */
  #logger(): Logger {
    const { world } = this.setup;
    function log(this: void, name: string, details: string | { err?: unknown }, message?: string) {
      world.note(`${name} logs ${message ?? details}`);
      if (typeof details === 'string' && details.startsWith('Fenced')) world.happened('fence of a stranded gateway');
      if (typeof details === 'object' && details.err && !isExplained(details.err)) world.fail(details.err);
    }
    const write = log.bind(undefined, this.name);
    return Object.assign(Object.create(quiet), { info: write, warn: write, error: write, fatal: write });
  }
}
