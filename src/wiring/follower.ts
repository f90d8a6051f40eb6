// A read-only broker, which serves another broker's archive and has only its groups to itself.
import { handlers } from '../gateway/handlers/index.ts';
import { readOnlyHandlers } from '../gateway/read-only/handlers.ts';
import { extentsOf } from '../offload/extent-report.ts';
import { attach, awaitingSegments, chooseSource } from '../offload/follow/attach.ts';
import { Follower } from '../offload/follow/follower.ts';
import { OwnSegments } from '../offload/follow/own-segments.ts';
import { Source } from '../offload/follow/source.ts';
import { CLAIMS, listNumbered } from '../offload/object-keys.ts';
import { Rewriter } from '../offload/rewrite/rewriter.ts';
import { verifier } from '../offload/verify/verifier.ts';
import type { BrokerOptions } from '../options.ts';
import type { EpochOf } from '../storage/partitions.ts';
import { VarveError } from '../system/errors.ts';
import { openLog, type Bound, type Role, type RolePorts } from './role.ts';

const NO_OFFLOAD =
  'This broker is read-only, so it has nothing to offload. Give --admin the address of the broker that writes.';

export async function openFollower(options: BrokerOptions, ports: RolePorts, opened: Bound): Promise<Role> {
  const { catalog, teardown } = opened;
  const chosen = chooseSource(options, opened.state);
  const store = ports.openStore(chosen);
  teardown.add(() => store.close());
  ports.logger.info(`This broker is read-only, and follows the archive ${chosen.description}`);
  const parts = { ...ports, catalog, store };
  const source = new Source(parts, chosen.description, opened.state.following);
  await attach(parts, source, chosen, opened.state);

  const state = await catalog.brokerState();
  const epoch = { value: state.leaderEpoch };
  const epochOf: EpochOf = ({ internal }) => (internal ? 0 : epoch.value);
  const reading = { epochOf, coldStore: awaitingSegments(store), makeRoom: () => Promise.resolve(false) };
  const { storage, brokerConfigs, registry } = await openLog(options, { ...ports, ...reading }, { ...opened, state });
  teardown.add(() => storage.close());
  await brokerConfigs.load();
  const own = new OwnSegments({ ...parts, storage });
  teardown.add(() => own.stop());
  const rewriter = new Rewriter({ ...parts, storage, archive: own, mayRewrite: ({ internal }) => internal }, options);
  teardown.add(() => rewriter.stop());
  const reloadConfigs = async (): Promise<void> => void (await Promise.all([brokerConfigs.load(), registry.load()]));
  const follower = new Follower({ ...parts, source, storage, reloadConfigs, epoch });
  teardown.add(() => follower.stop());

  return {
    ...{ storage, brokerConfigs, registry, failed: storage.failed },
    handlers: readOnlyHandlers(handlers),
    admin: {
      archive: {
        offload: () => Promise.reject(new VarveError('usage', NO_OFFLOAD)),
        extents: (topic) => extentsOf({ catalog, storage }, topic),
      },
      inventory: {
        ...{ role: 'read-only', catalog, follower },
        archiveLocation: chosen.description,
        checkArchive: () => listNumbered(store, CLAIMS, 0),
      },
      verify: verifier({ catalog, store, url: chosen.url, segmentFolder: storage.segmentFolder }),
    },
    start() {
      for (const work of [follower, rewriter, own]) work.start();
      return Promise.resolve();
    },
    async idle() {
      for (const work of [follower, rewriter, own]) await work.idle();
    },
  };
}
