import test from 'ava';
import { ReplyBudget } from '../../src/gateway/fetch/reply-budget.ts';

const MIB = 1024 * 1024;

test('replies that are not taken shrink the next, down to a floor, until they are released', async (t) => {
  const budget = new ReplyBudget();
  const share = () => budget.share(async (maxBytes) => maxBytes);
  const releases = [];
  let heldBytes = 0;
  for (let client = 0; client < 100; client++) {
    const sizeBytes = await share();
    heldBytes += sizeBytes;
    releases.push(budget.hold(sizeBytes));
  }
  t.true(heldBytes < 48 * MIB + 100 * 0.25 * MIB);
  t.is(await share(), 0.25 * MIB);
  for (const release of releases) release();
  t.deepEqual(await Promise.all([share(), share(), share()]), [24 * MIB, 16 * MIB, 12 * MIB]);
});
