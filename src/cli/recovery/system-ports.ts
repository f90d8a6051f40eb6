import { spawnCatalog } from '../../catalog/catalog.ts';
import type { RestorePorts } from '../../restore.ts';
import { systemClock } from '../../system/clock.ts';
import { systemDisk } from '../../system/disk.ts';

/** For the commands that work on a data directory or an archive without a broker. */
export const systemPorts: RestorePorts = { clock: systemClock, disk: systemDisk, openCatalog: spawnCatalog };
