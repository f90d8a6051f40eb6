// Compares this machine's clock with the S3 server's. The request is not signed, so any answer will do.
import { once } from 'node:events';
import * as http from 'node:http';
import * as https from 'node:https';
import type { BucketUrl } from '../offload/stores/archive-url.ts';
import { loadSettings } from '../offload/stores/s3/settings.ts';
import { formatDuration } from '../system/format.ts';
import { warning, type Verdict } from './checkup.ts';

const TOLERATED_MS = 60_000;
const ANSWER_MS = 10_000;

async function serverTimeMs(bucket: BucketUrl, given: string | undefined): Promise<number> {
  const { endpoint, region, trust } = await loadSettings({ ...bucket, endpoint: given });
  const url = endpoint ?? `https://s3.${region}.amazonaws.com`;
  const options = { method: 'HEAD', agent: false, secureContext: trust, signal: AbortSignal.timeout(ANSWER_MS) };
  const request = (url.startsWith('https:') ? https : http).request(url, options).on('error', () => {});
  const [{ headers }] = (await once(request.end(), 'response')) as [http.IncomingMessage];
  request.destroy();
  return Date.parse(headers.date ?? '');
}

/** For a server that has taken a signed request. One that refuses it for the clocks says so itself. */
export async function judgeClock(bucket: BucketUrl, endpoint: string | undefined): Promise<string | Verdict> {
  const aheadMs = (await serverTimeMs(bucket, endpoint).catch(() => NaN)) - Date.now();
  if (Number.isNaN(aheadMs)) return "The server does not tell its time, but accepts this machine's.";
  if (Math.abs(aheadMs) < TOLERATED_MS) return "The server's clock and this machine's agree within a minute.";
  const found = `The server's clock is ${formatDuration(Math.abs(aheadMs))} ${aheadMs > 0 ? 'ahead of' : 'behind'} this machine's`;
  return warning(`${found}, and S3 refuses requests from about 15 min. Set both clocks, with NTP for example.`);
}
