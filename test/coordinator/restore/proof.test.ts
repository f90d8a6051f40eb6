// The older protocol, in which only the clocks tell one transaction from the next. Times are in seconds.
import test from 'ava';
import { History } from '../../../src/coordinator/restore/history.ts';
import { isProvenCommit } from '../../../src/coordinator/restore/proof.ts';
import type { Transaction } from '../../../src/coordinator/transactions/transaction.ts';

interface Story {
  /** When each began, and when and how it ended if that is recorded. */
  recorded: [number, number?, ('Commit' | 'Abort')?][];
  /** Partition, time and outcome. Partition 0 has the open transaction. */
  markers?: [number, number, boolean][];
  writtenAt: number;
  compactedUntil?: number;
}

const HORIZON = 100;

function isProven({ recorded, markers = [], writtenAt, compactedUntil = 0 }: Story) {
  const history = new History(HORIZON * 1000, (HORIZON - 15) * 1000);
  const common = { producerId: 1, producerEpoch: 0, bumpsEpoch: false, partitions: new Map([['t', new Set([0, 1])]]) };
  for (const [startedAt, endedAt, outcome] of recorded) {
    for (const state of outcome ? ['Ongoing', `Prepare${outcome}`, `Complete${outcome}`] : ['Ongoing']) {
      const times = { startedAtMs: startedAt * 1000, updatedAtMs: (state === 'Ongoing' ? startedAt : endedAt) * 1000 };
      history.addRecord('x', { ...common, ...times, state } as Transaction, { gapUntilMs: compactedUntil * 1000 });
    }
  }
  for (const [partition, at, commits] of markers) {
    history.addMarker(1, { topic: 't', partition, offset: at, epoch: 0, commits, atMs: at * 1000 });
  }
  return isProvenCommit(history, { topic: 't', partition: 0, producerId: 1, epoch: 0, writtenAtMs: writtenAt * 1000 });
}

const proven: Record<string, Story> = {
  'the only transaction at that time committed': { recorded: [[109, 111, 'Commit']], writtenAt: 110 },
  'an abort came long before': {
    recorded: [
      [90, 91, 'Abort'],
      [109, 111, 'Commit'],
    ],
    writtenAt: 110,
  },
  'an abort came after one whose marker the partition lacks': {
    recorded: [
      [109, 111, 'Commit'],
      [111, 112, 'Abort'],
    ],
    writtenAt: 110,
  },
  'another partition has its marker': { recorded: [[109]], markers: [[1, 120, true]], writtenAt: 110 },
};

const unproven: Record<string, Story> = {
  'nothing is recorded': { recorded: [], markers: [[1, 120, true]], writtenAt: 110 },
  'it was never decided': { recorded: [[109]], writtenAt: 110 },
  'it may be the abort just before': {
    recorded: [
      [108, 109, 'Abort'],
      [109, 111, 'Commit'],
    ],
    writtenAt: 110,
  },
  'it may be a later one that is not recorded': {
    recorded: [[108, 109, 'Commit']],
    markers: [[0, 109, true]],
    writtenAt: 110,
  },
  'the marker elsewhere may be of the one before': { recorded: [[109]], markers: [[1, 110, true]], writtenAt: 110 },
  'the marker elsewhere follows an abort': {
    recorded: [[109]],
    markers: [
      [1, 111, false],
      [1, 120, true],
    ],
    writtenAt: 110,
  },
  'compaction may have dropped an abort': { recorded: [[109, 111, 'Commit']], writtenAt: 110, compactedUntil: 109 },
};

for (const [reason, story] of Object.entries(proven)) {
  test(`an open transaction is committed if ${reason}`, (t) => t.true(isProven(story)));
}
for (const [reason, story] of Object.entries(unproven)) {
  test(`an open transaction is not committed if ${reason}`, (t) => t.false(isProven(story)));
}
