// Finds the token that a broker with sign-in keeps in its data directory.
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { TOKEN_FILE, type TokenFile } from '../../admin/local-token.ts';
import { fileSource } from '../../options/config-file.ts';
import { declarations } from '../../options/declarations.ts';
import { refuse } from '../refuse.ts';

export interface LocalToken extends TokenFile {
  path: string;
}

/** The one that `varve serve` would use. */
export function dataDirOf(flag: string | undefined): string {
  const { VARVE_DATA_DIR: variable, VARVE_CONFIG: config } = process.env;
  const chosen = flag || variable || (config && fileSource(config).values.dataDir);
  return typeof chosen === 'string' && chosen ? chosen : declarations.dataDir.default;
}

async function tokensIn(folder: string): Promise<LocalToken[]> {
  const path = join(folder, TOKEN_FILE);
  try {
    const { url, token } = JSON.parse(await readFile(path, 'utf8')) as Record<string, unknown>;
    const isWhole = typeof url === 'string' && typeof token === 'string' && /^https?:/.test(url);
    return isWhole ? [{ url: new URL(url).origin, token, path }] : [];
  } catch {
    // It is absent, another account's, or half written. A refusal by the broker then says what to do.
    return [];
  }
}

/** With `admin`, only the token that was written for that very address. */
export async function findLocalToken(dataDir: string, admin?: URL): Promise<LocalToken | undefined> {
  const gateways = (await readdir(dataDir).catch(() => [])).filter((name) => name.startsWith('gateway-'));
  const found = (await Promise.all(['', ...gateways].map((name) => tokensIn(join(dataDir, name))))).flat();
  if (admin) return found.find(({ url }) => admin.href === `${url}/`);
  if (found.length <= 1) return found[0];
  const urls = found.map(({ url }) => url).join(', ');
  return refuse(`Several gateways use ${dataDir}. Name one with --admin: ${urls}.`);
}
