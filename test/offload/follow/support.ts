import { copyFileSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { errorName } from '../../../src/protocol/errors.ts';
import { Metadata, OffsetCommit, OffsetFetch } from '../../../src/protocol/generated/messages.ts';
import { VarveError } from '../../../src/system/errors.ts';
import { temporaryFolder } from '../../support/broker.ts';
import { FakeClock } from '../../support/fake-clock.ts';
import { watchedStore } from '../../support/watched-store.ts';
import { openSite } from '../restore/support.ts';

/** A writer with the topic `t`, and a way to start followers. Each has its own clock, and may only list and read. */
export async function setUp(t, options = {}, ports = {}) {
  const site = await openSite(t);
  const writer = await site.begin(options, ports);
  await writer.offload();

  async function follow(options = {}, ports = {}) {
    const bucket = { isAway: false, calls: [] as string[] };
    const openStore = watchedStore((method, run) => {
      bucket.calls.push(method);
      if (method !== 'list' && method !== 'get' && method !== 'check') t.fail(`a follower called ${method}`);
      return bucket.isAway ? Promise.reject(new VarveError('unavailable', 'The bucket is away.')) : run();
    });
    const clock = new FakeClock();
    const broker = await site.start({ readOnly: true, ...options }, { clock, openStore, ...ports });
    async function poll(count = 1) {
      for (let i = 0; i < count; i++) {
        clock.advance(1000);
        await broker.rewritten();
      }
    }
    await broker.rewritten();
    return {
      ...broker,
      bucket,
      poll,
      startOvers: () => broker.logs.filter(({ msg }) => /starts over/.test(msg)).length,
    };
  }

  /** A second folder, which gets the objects that it is given, in that order. */
  async function openReplica() {
    const folder = await temporaryFolder(t);
    function deliver(...keys) {
      for (const key of keys) {
        mkdirSync(dirname(join(folder, key)), { recursive: true });
        copyFileSync(join(site.folder, key), join(folder, key));
      }
    }
    return { archive: pathToFileURL(folder).href, deliver };
  }

  return { site, writer, follow, openReplica };
}

export async function commit(wire, offset, groupId = 'g') {
  const topics = [{ name: 't', partitions: [{ partitionIndex: 0, committedOffset: BigInt(offset) }] }];
  const reply = await wire.call(OffsetCommit, 8, { groupId, generationIdOrMemberEpoch: -1, memberId: '', topics });
  return errorName(reply.topics[0].partitions[0].errorCode);
}

export async function committed(wire, groupId = 'g') {
  const reply = await wire.call(OffsetFetch, 7, { groupId, topics: [{ name: 't', partitionIndexes: [0] }] });
  return Number(reply.topics[0].partitions[0].committedOffset);
}

export async function topicsOf(wire) {
  const { topics } = await wire.call(Metadata, 12, { topics: null });
  return Object.fromEntries(topics.map(({ name, partitions }) => [name, partitions.length]));
}
