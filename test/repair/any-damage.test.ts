import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import fc from 'fast-check';
import { readCommitted, Transactor } from '../gateway/transactions/support.ts';
import { crashCopy } from '../support/data-files.ts';
import { createTopic } from '../support/records.ts';
import { loseCatalog, repair, stillBroker } from './support.ts';

const PARTITIONS = [0, 1, 2, 3];
const BLOCK_BYTES = 4096;

test('whatever the damage to a journal, logs are prefixes, transactions are whole, and no loss goes untold', async (t) => {
  const broker = await stillBroker(t, {}, { journalCapacityBytes: 128 * BLOCK_BYTES });
  await createTopic(broker.wire, 't', PARTITIONS.length);
  const transactor = await Transactor.start(broker.wire);
  await broker.offload();
  for (let round = 0; round < 4; round++) {
    await transactor.send(`transaction ${round}`, [0, 1]);
    for (const index of [2, 3]) await broker.send('t', [`plain ${round} in ${index}`], index);
    await transactor.end(round !== 1);
  }
  await broker.send('t', ['last'], 3);
  const written = await Promise.all(PARTITIONS.map((index) => readCommitted(broker.wire, index)));
  const whole = readFileSync(join(broker.dataDir, 'journal'));
  // Damage to the very last flush is a tear.
  const [first, last] = ['transaction 0', 'last'].map((text) => Math.floor(whole.indexOf(text) / BLOCK_BYTES));
  const harm = fc.record({
    block: fc.integer({ min: first - 1, max: last - 1 }),
    at: fc.nat(130),
    kind: fc.constantFrom('flip', 'flip', 'zero'),
    bit: fc.nat(7),
  });
  const property = fc.asyncProperty(
    fc.array(harm, { minLength: 1, maxLength: 2 }),
    fc.boolean(),
    async (harms, isCatalogLost) => {
      const dataDir = await crashCopy(t, broker.dataDir);
      const bytes = Buffer.from(whole);
      for (const { block, at, kind, bit } of harms) {
        if (kind === 'flip') bytes[block * BLOCK_BYTES + at] ^= 1 << bit;
        else bytes.fill(0, block * BLOCK_BYTES + at, (block + 1) * BLOCK_BYTES);
      }
      writeFileSync(join(dataDir, 'journal'), bytes);
      if (isCatalogLost) loseCatalog(dataDir);
      const { lost, notes } = await repair(dataDir);
      const repaired = await stillBroker(t, { dataDir });
      const read = await Promise.all(PARTITIONS.map((index) => readCommitted(repaired.wire, index)));
      await repaired.stop();
      t.deepEqual(
        read,
        written.map((values, index) => values.slice(0, read[index].length)),
      );
      t.deepEqual(read[0], read[1]);
      const isTold = (index) =>
        lost.some(({ topic, partition }) => topic === 't' && partition === index) ||
        notes.join().includes('No record can be made out');
      t.true([2, 3].every((index) => read[index].length === written[index].length || isTold(index)));
    },
  );
  await fc.assert(property, { seed: 4, numRuns: Number(process.env.REPAIR_RUNS ?? 20) });
});
