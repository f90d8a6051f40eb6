import test from 'ava';

/** The broker under test. */
export interface Target {
  brokers: string[];
  adminUrl: string | undefined;
}

async function openTarget(): Promise<Target> {
  const { VARVE_TEST_BROKER: addresses, VARVE_TEST_ADMIN: adminUrl } = process.env;
  if (addresses) return { brokers: addresses.split(',').map((address) => address.trim()), adminUrl };
  // Loaded only now, so that testing another broker needs no build.
  const { startBroker } = await import('../../../src/index.ts');
  const broker = await startBroker();
  test.after.always('stop the broker', () => broker.stop());
  return { brokers: broker.brokers, adminUrl: broker.adminUrl };
}

export const target = await openTarget();
