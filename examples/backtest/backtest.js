// Runs a trading rule over one archived day, twice, and checks that both runs agree.
import assert from 'node:assert/strict';
import { startBroker } from 'varve';
import { varveLines } from '../command.js';
import { archiveTrades } from '../trades.js';

/** Holds one symbol at a time, so the result depends on the order of trades across partitions. */
async function backtest(lines) {
  const averages = new Map();
  const result = { seen: 0, deals: 0, profitCents: 0 };
  let holding;
  for await (const line of lines) {
    const { key, value } = JSON.parse(line);
    const { cents } = JSON.parse(value);
    const average = averages.get(key) ?? cents;
    averages.set(key, average + (cents - average) / 30);
    result.seen++;
    if (!holding && cents > average + 60) holding = { key, cents };
    else if (holding?.key === key && cents < average) {
      result.deals++;
      result.profitCents += cents - holding.cents;
      holding = undefined;
    }
  }
  return result;
}

const broker = await startBroker();
try {
  await archiveTrades(broker);
  const run = () => backtest(varveLines(broker, 'replay trades --from 2026-05-02 --to 2026-05-03 --order time --json'));
  const [first, second] = [await run(), await run()];
  assert.equal(first.seen, 4 * 24 * 60);
  assert.deepEqual(second, first);
  console.log('Both runs gave', first);
} finally {
  await broker.stop();
}
