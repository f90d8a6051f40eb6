// Fastify's modules load in one piece, which would hold every Kafka client up. Loading its parts first spreads that out.
import { createRequire } from 'node:module';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Api } from './api.ts';
import type { AdminServices } from './services.ts';

const PARTS = ['semver', 'find-my-way', 'avvio', './lib/request', './lib/reply', './lib/route', './fastify'];

export async function loadApi(services: AdminServices): Promise<Api> {
  const load = createRequire(createRequire(import.meta.url).resolve('fastify'));
  for (const part of PARTS) {
    // A release that lacks one only loads in fewer steps.
    await nextTurn(part)
      .then(load)
      .catch(() => {});
  }
  const { createApi } = await import('./api.ts');
  await nextTurn();
  return createApi(services);
}
