import test from 'ava';
import { FirstSequences } from '../../src/gateway/first-sequences.ts';
import type { Partition } from '../../src/storage/partition.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { batchOf } from '../support/records.ts';

const partition = { topic: { id: 'id', name: 'name' }, id: { partition: 0 } } as Partition;
const batchAt = (baseSequence: number) => batchOf(['a'], { producerId: 7, producerEpoch: 0, baseSequence });

function setUp() {
  const clock = new FakeClock();
  const listeners = [];
  const sequences = new FirstSequences({ onChanged: (listener) => listeners.push(listener) }, clock);
  return { clock, sequences, move: listeners[0] };
}

test("an unknown producer's later batch is doubted only just after a move", async (t) => {
  const { clock, sequences, move } = setUp();
  const doubts = () => [0, 1].map((sequence) => sequences.doubts(partition, batchAt(sequence)));
  t.deepEqual(doubts(), [false, false]);
  move();
  t.deepEqual(doubts(), [false, true]);
  await clock.advance(5000);
  t.deepEqual(doubts(), [false, false]);
});

test("a batch that was refused under the topic's name or id comes first, and scraps are not noted", (t) => {
  for (const topicKey of ['id', 'name']) {
    const { sequences } = setUp();
    for (const records of [null, Buffer.alloc(3), batchAt(4)]) sequences.noteUnserved(topicKey, 0, records);
    t.deepEqual(
      [5, 4, 5].map((sequence) => sequences.admits(partition, batchAt(sequence))),
      [false, true, true],
    );
  }
});
