// Three days of made-up trades, the same on every run.
import { varve } from './command.js';

const SYMBOLS = ['CLAY', 'SILT', 'SAND', 'PEAT'];

export const trades = Array.from({ length: 3 * 24 * 60 }, (_, minute) =>
  SYMBOLS.map((symbol, i) => ({
    symbol,
    at: new Date(Date.UTC(2026, 4, 1, 0, minute)).toISOString(),
    cents: Math.round(10_000 + 400 * Math.sin(minute / (60 + 17 * i)) + 30 * Math.sin(minute * minute + i)),
    shares: 1 + ((minute * 7 + i) % 50),
  })),
).flat();

/** Writes them to the topic `trades`, and leaves them only in the archive. */
export async function archiveTrades(broker) {
  await varve(broker, 'topics create trades --partitions 4');
  const lines = trades.map((trade) => JSON.stringify(trade)).join('\n');
  await varve(broker, 'produce trades --key-field symbol --time-field at --compression zstd', lines);
  await varve(broker, 'offload trades --evict');
}
