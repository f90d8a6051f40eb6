import { readFileSync } from 'node:fs';
import { openSqliteCatalog } from '../../../src/catalog/sqlite.ts';
import type { Connection } from '../../../src/client/connection.ts';
import { DeleteRecords, DeleteTopics, Produce } from '../../../src/protocol/generated/messages.ts';
import { buildBatch } from '../../../src/protocol/build-batch.ts';
import { filesIn } from '../../support/data-files.ts';
import { createTopic } from '../../support/records.ts';
import { watchedStore } from '../../support/watched-store.ts';
import { openSite } from '../restore/support.ts';
import { ROUND_MS } from './support.ts';

export const ERROR_LEVEL = 50;
export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;

/** A broker that merges four runs at a time, on an archive that notes its calls and can be made to fail. */
export async function startMerging(t, { options = {}, limits = {}, ports = {} } = {}) {
  const site = await openSite(t);
  const { clock } = site;
  const [calls, rewrites] = [[], []];

  async function openCatalog(path) {
    const catalog = await openSqliteCatalog(path);
    return { ...catalog, commitRewrite: (...args) => (rewrites.push(args[0]), catalog.commitRewrite(...args)) };
  }

  const openStore = watchedStore(async (method, run, args) => {
    calls.push({ method, args });
    await rig.beforeCall(method, args);
    return run();
  });

  async function start(dataDir) {
    const allPorts = { openCatalog, openStore, mergeLimits: { maxRuns: 4, ...limits }, ...ports };
    rig.broker = await site.start({ deleteDelay: 0, ...options, dataDir }, allPorts);
    rig.wire = rig.broker.wire;
  }

  const rig = {
    ...{ site, clock, calls, rewrites },
    broker: undefined,
    wire: undefined as Connection,
    beforeCall: (() => undefined) as (method: string, args: unknown[]) => unknown,
    create: (name, partitions = 1, configs = {}) => createTopic(rig.wire, name, partitions, configs),
    drop: (name) => rig.wire.call(DeleteTopics, 5, { topicNames: [name], timeoutMs: 30_000 }),
    trim: (name, offset, partitionIndex = 0) =>
      rig.wire.call(DeleteRecords, 2, { topics: [{ name, partitions: [{ partitionIndex, offset }] }] }),
    /** One batch to each partition, from a list of values for each. */
    async send(name, lists, batchOptions = {}) {
      const batch = (values) =>
        buildBatch(
          values.map((value) => ({ value: Buffer.from(value), timestamp: clock.now() })),
          batchOptions,
        );
      const partitionData = lists.flatMap((values, index) =>
        values.length > 0 ? [{ index, records: batch(values) }] : [],
      );
      await rig.wire.call(Produce, 9, { acks: -1, timeoutMs: 30_000, topicData: [{ name, partitionData }] });
    },
    /** A segment in which each partition has one value. */
    async seal(name, values, request = {}) {
      await rig.send(
        name,
        values.map((value) => [value]),
      );
      await rig.broker.offload(request);
    },
    /** Moves the clock, and then a round at a time until all is published and deleted. */
    async elapse(ms = 0) {
      clock.skip(ms);
      for (let round = 0; round < 3; round++) await rig.broker.elapse(ROUND_MS);
    },
    async restart() {
      await rig.broker.stop();
      await start(rig.broker.dataDir);
    },
    async restore() {
      await rig.broker.stop();
      await start((await site.restore()).dataDir);
    },
    async extents(name) {
      const text = await (await fetch(`${rig.broker.adminUrl}/topics/${name}/segments`)).text();
      return text
        .split('\n')
        .filter(Boolean)
        .map((line) => JSON.parse(line));
    },
    ranges: async (name) =>
      (await rig.extents(name)).map((each) => `${each.partition}:${each.baseOffset}-${each.endOffset}`),
    errors: () => rig.broker.logs.filter(({ level }) => level >= ERROR_LEVEL),
    objects: () => filesIn(site.folder, 'segments'),
    bucketHolds: (text) => rig.objects().some((path) => readFileSync(path).includes(text)),
    /** The sizes of the reads from segments since the last call. */
    takeReads: () =>
      calls
        .splice(0)
        .filter(({ method }) => method === 'get')
        .map(({ args }) => args[2]),
    /** How often an offset has been written again. */
    timesRewritten: (topicId, partition, offset) =>
      rewrites
        .flatMap(({ extents }) => extents)
        .filter((each) => each.topicId === topicId && each.partition === partition)
        .filter(({ baseOffset, endOffset }) => baseOffset <= offset && offset < endOffset).length,
  };
  await start(undefined);
  return rig;
}

export function numbered(count, make = String) {
  return Array.from({ length: count }, (_, index) => make(index));
}
