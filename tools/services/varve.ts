// Runs the built `varve serve` as a process of its own, on loopback.
import { mkdtemp, rm } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { freePort, startService, type Service } from './process.ts';

export const VARVE_MAIN = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export interface VarveSetup {
  /** Kept after a stop. Without it, a temporary folder is used and then removed. */
  dataDir?: string;
  /** More arguments for `serve`. */
  args?: readonly string[];
  /** Added to this process's environment. */
  env?: NodeJS.ProcessEnv;
  nodeArgs?: readonly string[];
  /** Lets a restarted broker keep its address. */
  port?: number;
}

export interface Varve extends Service {
  address: string;
  adminUrl: string;
  dataDir: string;
  /** From the spawn until `/ready` answered. */
  startMs: number;
}

/** Over HTTPS it takes any certificate, since it sends nothing but the probe. */
export function isReady(adminUrl: string): Promise<boolean> {
  const options = { agent: false, rejectUnauthorized: false, signal: AbortSignal.timeout(5000) };
  return new Promise((resolve) => {
    (adminUrl.startsWith('https') ? https : http)
      .get(`${adminUrl}/ready`, options, (response) => resolve(response.resume().statusCode === 200))
      .on('error', () => resolve(false));
  });
}

export async function startVarve(setup: VarveSetup = {}): Promise<Varve> {
  const { args = [], nodeArgs = [] } = setup;
  const port = setup.port ?? (await freePort());
  let adminPort = port;
  while (adminPort === port) adminPort = await freePort();
  const usesTls = args.includes('--tls-cert');
  const adminUrl = `${usesTls ? 'https' : 'http'}://127.0.0.1:${adminPort}`;
  const hasStarted = () => isReady(adminUrl);
  const dataDir = setup.dataDir ?? (await mkdtemp(join(tmpdir(), 'varve-data-')));
  const removeTemporary = async () => {
    if (setup.dataDir === undefined) await rm(dataDir, { recursive: true, force: true });
  };

  // A developer's own settings could point this broker at a real archive.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('VARVE_'));
  const env = { ...Object.fromEntries(inherited), ...setup.env };
  const serve = ['serve', '--data-dir', dataDir, '--port', `${port}`, '--admin-port', `${adminPort}`, ...args];
  const spawnedAt = performance.now();
  try {
    const service = await startService(process.execPath, [...nodeArgs, VARVE_MAIN, ...serve], hasStarted, {
      env,
    });
    return {
      ...service,
      address: `127.0.0.1:${port}`,
      adminUrl,
      dataDir,
      startMs: performance.now() - spawnedAt,
      stop: (signal) => service.stop(signal).finally(removeTemporary),
    };
  } catch (error) {
    await removeTemporary();
    throw error;
  }
}
