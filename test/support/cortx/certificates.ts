import { randomUUID } from 'node:crypto';
import { generate } from 'selfsigned';

/** A fresh private CA, and a certificate from it for 127.0.0.1 alone. All are PEM. */
export async function makeCertificates(): Promise<{ ca: string; cert: string; key: string }> {
  const common = { keyType: 'ec', algorithm: 'sha256', notBeforeDate: new Date(Date.now() - 60_000) } as const;
  const ca = await generate([{ name: 'commonName', value: `Varve test CA ${randomUUID()}` }], {
    ...common,
    extensions: [{ name: 'basicConstraints', cA: true, critical: true }],
  });
  const server = await generate([{ name: 'commonName', value: 'Varve test server' }], {
    ...common,
    ca: { key: ca.private, cert: ca.cert },
    extensions: [{ name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] }],
  });
  return { ca: ca.cert, cert: server.cert, key: server.private };
}
