// The cases stand in src/compat/cases, so that `varve compat` has them too.
import test from 'ava';
import pLimit from 'p-limit';
import { features } from '../../src/compat/features.ts';
import { Names } from '../../src/compat/names.ts';
import { runCase } from '../../src/compat/run-case.ts';
import type { Target } from '../../src/compat/target.ts';

const { VARVE_TEST_BROKER: addresses, VARVE_TEST_ADMIN } = process.env;
const own = addresses ? undefined : await (await import('../../src/index.ts')).startBroker();
const adminUrl = own?.adminUrl ?? VARVE_TEST_ADMIN;
if (!adminUrl) console.error("Leaving out the cases of the archive: they need Varve's admin URL in VARVE_TEST_ADMIN.");

async function evict(topic: string): Promise<void> {
  const response = await fetch(`${adminUrl}/offload`, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ topic, evict: true }),
  });
  if (!response.ok) throw new Error(`Offloading ${topic} failed: ${await response.text()}`);
}

const target: Target = { brokers: own?.brokers ?? addresses.split(',').map((address) => address.trim()), evict };
const names = new Names();
const limit = pLimit(24);

test.after.always('remove what was made', () => names.remove(target).finally(() => own?.stop()));

for (const each of features.filter(({ needsAdmin }) => adminUrl || !needsAdmin).flatMap(({ cases }) => cases)) {
  test(`${each.feature}: ${each.title}`, (t) =>
    t.notThrowsAsync(limit(() => runCase(each, target, names, new AbortController().signal))));
}
