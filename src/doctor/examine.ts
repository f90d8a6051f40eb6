// Tries all that a broker with these options depends on. It changes no data, and is safe beside a running broker.
import { openStore } from '../offload/stores/open-store.ts';
import type { BrokerOptions } from '../options.ts';
import { crc32cIsNative } from '../protocol/crc32c.ts';
import { systemClock } from '../system/clock.ts';
import { systemDisk, type Disk } from '../system/disk.ts';
import { Teardown } from '../system/teardown.ts';
import { within } from '../system/within.ts';
import { checkArchive, type OpenStore } from './archive.ts';
import { judgeCertificate } from './certificate.ts';
import { Checkup, warning, type CheckupSettings, type Finding } from './checkup.ts';
import { checkDisk } from './disk.ts';
import { checkNetwork } from './network.ts';
import { checkSqlite } from './sqlite.ts';

const CLOSING_MS = 5000;
const SLOW_CHECKSUMS =
  'CRC32C runs in JavaScript, some 20 times slower. Install a C++ compiler, make and Python, and run "npm rebuild sse4_crc32".';

/** Tests replace these to inject faults. */
export interface DoctorPorts {
  disk: Disk;
  openStore: OpenStore;
  crc32cIsNative: boolean;
}

export async function examine(
  options: BrokerOptions,
  settings: CheckupSettings,
  given: Partial<DoctorPorts> = {},
): Promise<Finding[]> {
  const ports = { disk: systemDisk, openStore, crc32cIsNative, ...given };
  const checkup = new Checkup(settings);
  const teardown = new Teardown();
  const open: OpenStore = (location) => {
    const store = ports.openStore(location);
    teardown.add(() => store.close());
    return store;
  };
  try {
    const install = checkup.part('install', 'Install Varve again.');
    await install.check('checksums', () =>
      ports.crc32cIsNative ? 'CRC32C runs in native code.' : warning(SLOW_CHECKSUMS),
    );
    await checkDisk(checkup, options, ports.disk);
    const view = options.catalog
      ? await (await import('./postgres.ts')).checkPostgres(checkup, options.catalog, teardown)
      : await checkSqlite(checkup, options, teardown);
    await checkArchive(checkup, options, view, open);
    await checkNetwork(checkup, options, view);
    if (options.tlsCert)
      await checkup.part('tls', 'Check the TLS files.').check('certificate', () => judgeCertificate(options));
  } finally {
    await within(
      teardown.run().catch(() => {}),
      CLOSING_MS,
      systemClock,
    );
  }
  return checkup.findings;
}
