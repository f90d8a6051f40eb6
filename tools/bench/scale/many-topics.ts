import { execFile } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { startVarve, VARVE_MAIN, type Varve } from '../../services/varve.ts';
import { describeShape, SHAPES } from '../loads/produce.ts';
import { tableOf, timeMs, type Part, type Row } from '../part.ts';
import { residentMib } from '../proc.ts';
import { show } from '../tables.ts';
import { BULK_ROUND_GB, compareBulk } from './holding.ts';
import { measureChanges, measureListings, post } from './operations.ts';
import { costRow, withProbe, type Watch } from './probe.ts';
import { inRounds, ROUNDS, spread } from '../rounds.ts';
import { createTopics, CREATORS, NAMESPACE_COUNT, nameOf, numbers, PER_REQUEST, writeToEach } from './topics.ts';

const TOPICS = 1_000_000;
/** One topic in so many is written to. It is prime to the number of namespaces, and leaves out those to be deleted. */
const ACTIVE_EVERY = 97;

/** One broker's life, from empty to restored. */
class Trial {
  readonly figures: Row[] = [];
  readonly costs: Row[] = [];
  readonly #scale: number;
  readonly #count: number;
  readonly #active: string[];
  #broker!: Varve;
  #offset = 0;

  constructor(scale: number) {
    this.#scale = scale;
    this.#count = Math.ceil((TOPICS * scale) / NAMESPACE_COUNT) * NAMESPACE_COUNT;
    this.#active = numbers(0, this.#count / 100).map((number) => nameOf(number * ACTIVE_EVERY));
  }

  async run(folder: string): Promise<void> {
    const dataDir = join(folder, 'data');
    await this.#start(dataDir);
    try {
      await withProbe(this.#broker, (watch) => this.#fill(watch));
      await this.#hold();
      await withProbe(this.#broker, async (watch) => {
        this.costs.push(...(await measureListings(this.#broker, watch, this.#count)));
        this.costs.push(...(await measureChanges(this.#broker, watch, this.#count)));
      });
      this.#note('Peak resident through the operations below, MiB', [residentMib(this.#broker.pid).peak]);
      this.#note('Serving after kill -9, s', await inRounds(() => this.#restart('SIGKILL')), 'within 2');
      this.#note('Serving after a clean stop, s', await inRounds(() => this.#restart('SIGTERM')), 'within 2');
      await this.#broker.stop();
      await this.#restore(join(dataDir, 'archive'), join(folder, 'restored'));
    } finally {
      await this.#broker.stop('SIGKILL');
    }
  }

  async #start(dataDir: string): Promise<void> {
    this.#broker = await startVarve({ dataDir });
  }

  #note(figure: string, values: number[], target = ''): void {
    this.figures.push({ Figure: figure, Measured: spread(values), Target: target });
  }

  #write(): Promise<void> {
    return writeToEach(this.#broker.address, this.#active, this.#offset++);
  }

  async #fill(watch: Watch): Promise<void> {
    const edge = (round: number) => Math.round((round * this.#count) / ROUNDS);
    const costs = await inRounds((at) => watch(() => createTopics(this.#broker.address, edge(at), edge(at + 1))));
    const rates = costs.map(({ seconds }) => this.#count / ROUNDS / seconds);
    this.#note(`Topics created a second, up to ${show(this.#count)}`, rates, '20,000 or more');
    this.costs.push(costRow('Creating a third of the topics, with manifests and checkpoints', costs));
    const archivingMs = await timeMs(() => post(`${this.#broker.adminUrl}/offload`, {}));
    this.#note('The last of them is in the archive after, s', [archivingMs / 1000]);
    const writing = await inRounds(() => watch(() => this.#write()));
    this.costs.push(costRow(`A record to each of ${show(this.#active.length)} topics`, writing));
  }

  async #hold(): Promise<void> {
    const rounds = await compareBulk(this.#broker, this.#scale, () => this.#write());
    const { now, peak } = residentMib(this.#broker.pid);
    const percent = (turn: 'active' | 'resting') => rounds.map((round) => (100 * round[turn]) / round.empty);
    this.#note(
      'Bulk produce on an empty broker, MB/s',
      rounds.map(({ empty }) => empty),
    );
    this.#note('Bulk produce here, % of that', percent('resting'), '90 or more');
    this.#note('The same while sealing a record of each active topic', percent('active'), '90 or more');
    this.#note(`Resident after that, with ${show(this.#active.length)} topics active, MiB`, [now], 'under 600');
    this.#note('Peak resident until then, MiB', [peak], 'under 600');
  }

  /** Each active topic has an unsealed record at the stop. One of them is written to first, and timed. */
  async #restart(signal: NodeJS.Signals): Promise<number> {
    await this.#write();
    await this.#broker.stop(signal);
    const [first, ...others] = this.#active;
    const ms = await timeMs(async () => {
      await this.#start(this.#broker.dataDir);
      await writeToEach(this.#broker.address, [first!], this.#offset);
    });
    await writeToEach(this.#broker.address, others, this.#offset++);
    return ms / 1000;
  }

  async #restore(archive: string, dataDir: string): Promise<void> {
    const args = [VARVE_MAIN, 'restore', '--data-dir', dataDir, '--archive', pathToFileURL(archive).href];
    // It prints a line for each topic.
    const ms = await timeMs(() => promisify(execFile)(process.execPath, args, { maxBuffer: Infinity }));
    this.#note('`varve restore`, s', [ms / 1000]);
    await this.#start(dataDir);
    await this.#write();
  }
}

export const manyTopics: Part = {
  name: 'topics',
  title: 'A million topics',
  async run({ scale }) {
    const folder = await mkdtemp(join(tmpdir(), 'topics-'));
    const trial = new Trial(scale);
    await trial.run(folder).finally(() => rm(folder, { recursive: true, force: true }));
    return {
      tables: [trial.figures, trial.costs].map(tableOf),
      method: [
        `One broker on its defaults. ${CREATORS} connections each create ` +
          `${show(PER_REQUEST)} topics of one partition in a request. A round is a third of them.`,
        `Bulk produce takes turns with an empty broker, ${show(BULK_ROUND_GB * scale)} GB at a time: ` +
          `${describeShape(SHAPES.bulk)}.`,
        'A restart lasts from the spawn until a record is acknowledged, and must keep every offset.',
        'A stall is the longest that another process waited for ApiVersions meanwhile. The target is 50 ms.',
        'A figure without a range was measured once.',
      ],
    };
  },
};
