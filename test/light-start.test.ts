import { createRequire } from 'node:module';
import test from 'ava';
import '../src/wiring.ts';

test('the thread that serves clients starts without the libraries that it may never need', (t) => {
  const loaded = Object.keys(createRequire(import.meta.url).cache);
  const heavy = /node_modules\/(kysely|re2js|fastify|prom-client|pg|better-sqlite3|ws|bufferutil)\//;
  t.deepEqual(loaded.filter((path) => heavy.test(path)).slice(0, 1), []);
});
