import test from 'ava';
import { KeyMap } from '../../../src/offload/rewrite/key-map.ts';

const keyed = (key: Buffer) => ({ bytes: Buffer.concat([Buffer.from('..'), key]), keyStart: 2, keySize: key.length });
const BASE = 100;

test('keys that differ only in length, order or one bit are told apart, short and long', (t) => {
  const zeroes = Array.from({ length: 300 }, (_, length) => Buffer.alloc(length));
  const flipped = [256, 257].flatMap((length) =>
    Array.from({ length }, (_, at) => Buffer.alloc(length).fill(0x80, at, at + 1)),
  );
  const keys = [...zeroes, ...flipped].map(keyed);
  const map = new KeyMap(keys.length, BASE, keys.length);
  keys.forEach((key, index) => map.add(key, BASE + index));
  t.is(map.flush(), undefined);
  t.false(keys.some((key, index) => map.isReplaced(key, BASE + index)));
  t.true(keys.every((key) => map.isReplaced(key, BASE - 1)));
  t.false(map.isReplaced(keyed(Buffer.from('unseen')), BASE - 1));
});

test('only the newest offset of a key stands, within the marked offsets and past them', (t) => {
  const key = keyed(Buffer.from('key'));
  const offsets = [0, 1, 2, 2 ** 25 - 1, 2 ** 25, 2 ** 31, 2 ** 31 + 1].map((delta) => BASE + delta);
  const map = new KeyMap(10, BASE, 2 ** 32);
  for (const offset of offsets) map.add(key, offset);
  map.flush();
  t.deepEqual(
    offsets.filter((offset) => !map.isReplaced(key, offset)),
    offsets.slice(-1),
  );
  t.true(map.areReplaced(BASE, BASE + 3));
  t.false(map.areReplaced(BASE, BASE + 4));
  t.false(map.areReplaced(BASE - 1, BASE + 3));
});

test('a full map still takes a known key, and stops at the first new one', (t) => {
  const map = new KeyMap(3, 0, 100);
  const keys = ['a', 'b', 'c', 'a', 'd', 'b'].map((name) => keyed(Buffer.from(name)));
  keys.forEach((key, offset) => map.add(key, offset));
  t.is(map.flush(), 4);
  t.deepEqual([map.isReplaced(keys[0], 0), map.isReplaced(keys[1], 1)], [true, false]);
});
