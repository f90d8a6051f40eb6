import type { ExecutionContext } from 'ava';
import { pino } from 'pino';
import { Health } from '../../src/admin/health.ts';
import { AdminPort } from '../../src/admin/port.ts';
import { startAdmin } from '../../src/admin/server.ts';
import type { AdminServices } from '../../src/admin/services.ts';
import type { Topic } from '../../src/storage/topics.ts';

export const LONG_NAME = 'n'.repeat(249);

export function extent(index: number) {
  const baseOffset = index * 10;
  return {
    partition: 0,
    baseOffset,
    endOffset: baseOffset + 10,
    sizeBytes: 2048,
    tier: 'archive',
    key: `segments/${index}`,
  } as const;
}

/** The real admin port, in front of two topics and an archive that a test can script. */
export async function startMockAdmin(t: ExecutionContext, script: Partial<AdminServices['archive']> = {}, port = 0) {
  const offloads: object[] = [];
  const place = { host: '127.0.0.1', port, health: new Health(), logger: pino({ level: 'silent' }) };
  const adminPort = await AdminPort.open(place);
  place.health.follow();
  const admin = await startAdmin({
    ...place,
    adminPort,
    topics: { byName: async (name) => (['lake', LONG_NAME].includes(name) ? ({ name } as Topic) : undefined) },
    archive: {
      async offload(request) {
        offloads.push(request);
        return { archivedSegments: 2, archivedBytes: 3 * 2 ** 20, evictedSegments: 1, evictedBytes: 1536 };
      },
      async *extents() {
        yield* [extent(0), extent(1)];
      },
      ...script,
    },
  });
  const stop = () => admin.stop().then(() => adminPort.close());
  t.teardown(stop);
  return { ...admin, stop, offloads };
}
