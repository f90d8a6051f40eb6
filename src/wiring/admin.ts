// Where the admin port listens, and whom it takes.
import { stat } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import type { Logger } from 'pino';
import type { PortOptions } from '../admin/port.ts';
import type { AdminOptions } from '../admin/server.ts';
import type { Ports } from '../broker.ts';
import { defaultFolder } from '../offload/archive-location.ts';
import type { BrokerOptions } from '../options.ts';
import { listenersOf, signInIsOn } from '../options/listeners.ts';
import type { Security } from '../security/security.ts';
import { isLoopback } from '../system/address.ts';
import { shellWord } from '../system/format.ts';

type Settings = Pick<PortOptions, 'host' | 'port' | 'tls'> & Pick<AdminOptions, 'signInIsOn' | 'folder' | 'isReadOnly'>;

function wouldSendPasswordsInTheClear(options: BrokerOptions, host: string): boolean {
  return signInIsOn(options) && !options.tlsCert && !isLoopback(host);
}

export function adminSettings(options: BrokerOptions, { certificates }: Pick<Ports, 'certificates'>): Settings {
  // Where certificates come only on top of SASL they name nobody, so here they must not either.
  const certifies = listenersOf(options).some(({ usesSasl, clientCerts }) => !usesSasl && clientCerts !== 'none');
  return {
    host: options.adminHost ?? (wouldSendPasswordsInTheClear(options, options.host) ? '127.0.0.1' : options.host),
    port: options.adminPort,
    signInIsOn: signInIsOn(options),
    tls: certificates && {
      certificates,
      clientCerts: certifies ? 'optional' : 'none',
      principalBy: options.tlsPrincipal,
    },
    folder: options.dataDir,
    isReadOnly: options.readOnly,
  };
}

async function letsOthersIn(folder: string): Promise<boolean> {
  const stats = await stat(folder).catch(() => undefined);
  return stats !== undefined && (stats.mode & 0o001) !== 0 && process.platform !== 'win32';
}

/** Varve's own folders are closed to other accounts, but an operator's, or those of an older version, may not be. */
async function warnOfOpenArchive({ dataDir, archive }: BrokerOptions, logger: Logger): Promise<void> {
  if (archive && !archive.startsWith('file:')) return;
  const folders = archive ? [fileURLToPath(archive)] : [dataDir, defaultFolder(dataDir)];
  if ((await Promise.all(folders.map(letsOthersIn))).includes(false)) return;
  logger.warn(`Other accounts may read the records and password verifiers. Run: chmod o= ${shellWord(folders[0]!)}`);
}

/** Says what is left to do for a broker with sign-in. */
export async function adviseOnSignIn(options: BrokerOptions, { users }: Security, logger: Logger): Promise<void> {
  if (wouldSendPasswordsInTheClear(options, options.adminHost ?? options.host)) {
    if (options.adminHost) logger.warn('The admin port takes passwords unencrypted. Add --tls-cert and --tls-key');
    else logger.info('Without --tls-cert the admin port stays on 127.0.0.1. --admin-host changes that');
  }
  await warnOfOpenArchive(options, logger);
  if (options.readOnly || users.list().some(({ isAdministrator }) => isAdministrator)) return;
  const command = `varve users add NAME --administrator --data-dir ${shellWord(options.dataDir)}`;
  logger.warn(`Sign-in is on, and there is no administrator. On this machine, run: ${command}`);
}
