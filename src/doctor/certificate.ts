import { isIP } from 'node:net';
import { pino } from 'pino';
import type { BrokerOptions } from '../options.ts';
import { listenersOf } from '../options/listeners.ts';
import { Certificates } from '../security/tls/certificates.ts';
import { systemClock } from '../system/clock.ts';
import { warning, type Verdict } from './checkup.ts';

const RENEW_WITHIN_MS = 14 * 24 * 3600_000;

/** Loads the TLS files as a start does, and looks at the certificate as a client would. */
export async function judgeCertificate(options: BrokerOptions): Promise<string | Verdict> {
  const certificates = await Certificates.open(options, { clock: systemClock, logger: pino({ level: 'silent' }) });
  const { own } = certificates;
  certificates.stop();
  const lacking = listenersOf(options)
    .filter(({ usesTls }) => usesTls)
    .map(({ host, advertise }) => advertise?.host ?? host)
    .find((host) => !(isIP(host) ? own.checkIP(host) : own.checkHost(host)));
  if (lacking) {
    return warning(
      `It is not for ${lacking}, so clients that check names refuse it. Add that name to it, or change --advertise.`,
    );
  }
  const until = `It is valid until ${new Date(own.validTo).toISOString().slice(0, 10)}.`;
  return Date.parse(own.validTo) - Date.now() < RENEW_WITHIN_MS ? warning(`${until} Renew it.`) : until;
}
