import * as terms from '../../../src/wiring/terms.ts';
import type { Gateway } from '../machine/gateway.ts';
import type { Life } from '../machine/life.ts';
import { Machine } from '../machine/machine.ts';
import { Site } from '../story/site.ts';
import type { Cluster } from './cluster.ts';
import { lanePort } from './lane-port.ts';
import { peerPort } from './peer-port.ts';

/** A machine of a cluster. Its catalog is the shared one. */
export class Host extends Machine {
  readonly port: number;
  /** What it cannot reach, besides the bucket. */
  readonly cuts = new Set<'catalog' | 'heartbeats' | 'peers' | 'clients'>();
  /** Of its newest process. */
  life!: Life;
  gateway!: Gateway;
  epoch = 0;
  onCall: (name: string) => void = () => {};
  readonly #cluster: Cluster;
  #supervisor: Site | undefined;

  constructor(cluster: Cluster, port: number) {
    super(`g${port}`, { ...cluster.setup, options: { ...cluster.setup.options, port, adminPort: port } });
    this.#cluster = cluster;
    this.port = port;
  }

  /** Whether it is meant to run. */
  get isOn(): boolean {
    return this.#supervisor !== undefined;
  }

  /** Whether its term has ended, which it may not know yet. */
  get isFenced(): boolean {
    return this.peek('select epoch from fences where epoch = ?', this.epoch).length === 0;
  }

  turnOn(): void {
    this.#supervisor ??= Object.assign(new Site(this, this.#cluster.history), { isShared: true }).start();
  }

  async turnOff(isClean: boolean): Promise<void> {
    await this.#supervisor?.retire(isClean);
    this.#supervisor = undefined;
  }

  override launch() {
    const { life, ports } = super.launch();
    const { server, hosts } = this.#cluster;
    const { cuts } = this;
    const line = {
      isDown: (isPulse: boolean) => server.isAway || cuts.has('catalog') || (isPulse && cuts.has('heartbeats')),
      onCall: (name: string) => this.onCall(name),
      onJoined: (epoch: number) => void (this.epoch = epoch),
    };
    const openLane = async (direct) => lanePort(life, server, line, direct);
    const openPeer = peerPort(this, life, (address) => hosts.find(({ port }) => address.endsWith(`:${port}`))!);
    return { life, ports: { ...ports, terms, openLane, openPeer } };
  }

  override serve() {
    const served = super.serve();
    ({ life: this.life, gateway: this.gateway } = served);
    return served;
  }

  override peek<Value>(query: string, ...parameters: unknown[]): Value[] {
    return this.#cluster.server.database.peek(query, ...parameters);
  }
}
