// Exports an archived topic as JSON Lines, and asks DuckDB for each day's volume and closing price.
import assert from 'node:assert/strict';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DuckDBInstance } from '@duckdb/node-api';
import { startBroker } from 'varve';
import { varveLines } from '../command.js';
import { archiveTrades, trades } from '../trades.js';

async function* withNewlines(lines) {
  for await (const line of lines) yield `${line}\n`;
}

const folder = await mkdtemp(join(tmpdir(), 'varve-sql-'));
const broker = await startBroker();
try {
  await archiveTrades(broker);
  await writeFile(join(folder, 'trades.jsonl'), withNewlines(varveLines(broker, 'replay trades --json')));

  // JSON is built into DuckDB, so it has nothing to download.
  const offline = { autoinstall_known_extensions: 'false', autoload_known_extensions: 'false' };
  const duckdb = await (await DuckDBInstance.create(':memory:', offline)).connect();
  await duckdb.run('SET file_search_path = $1', [folder]);
  const result = await duckdb.runAndReadAll(await readFile(new URL('daily.sql', import.meta.url), 'utf8'));
  const rows = result.getRowObjectsJson();
  console.table(rows);

  assert.equal(rows.length, 3 * 4);
  for (const { day, symbol, shares, close } of rows) {
    const own = trades.filter((trade) => trade.symbol === symbol && trade.at.startsWith(day));
    assert.deepEqual([Number(shares), close], [own.reduce((sum, trade) => sum + trade.shares, 0), own.at(-1).cents]);
  }
} finally {
  await broker.stop();
  await rm(folder, { recursive: true });
}
