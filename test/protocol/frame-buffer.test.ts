import test from 'ava';
import fc from 'fast-check';
import { FrameBuffer } from '../../src/protocol/frame-buffer.ts';
import { MalformedError } from '../../src/protocol/reader.ts';
import { SEEDED } from './support.ts';

const MAX_FRAME_BYTES = 600_000;

/** Feeds a FrameBuffer as a socket does: it asks for the next space straight after each read. */
class Peer {
  readonly received: Buffer[] = [];
  readonly #frames = new FrameBuffer(MAX_FRAME_BYTES);
  #space = this.#frames.space();
  #unread: Buffer;

  constructor(stream: Buffer) {
    this.#unread = stream;
  }

  get isDone(): boolean {
    return this.#unread.length === 0;
  }

  read(maxBytes: number): void {
    if (this.#space.length === 0) throw new Error('no space to read into');
    const frames = this.#frames;
    const size = this.#unread.copy(this.#space, 0, 0, maxBytes);
    this.#unread = this.#unread.subarray(size);
    frames.received(size);
    for (let end = frames.frameEnd(); end >= 0; end = frames.frameEnd()) {
      this.received.push(Buffer.from(frames.bytes.subarray(frames.frameStart, end)));
      frames.consume(end);
    }
    this.#space = frames.space();
  }
}

function sizePrefix(size: number): Buffer {
  const prefix = Buffer.alloc(4);
  prefix.writeInt32BE(size);
  return prefix;
}

test('interleaved connections get their own frames, however the bytes are cut', (t) => {
  const nearPowerOfTwo = fc.tuple(fc.constantFrom(2 ** 17, 2 ** 18), fc.nat(12)).map(([size, less]) => size - less);
  const size = fc.oneof(fc.nat(8), fc.nat(3000), nearPowerOfTwo, fc.nat(MAX_FRAME_BYTES));
  const streams = fc.array(fc.array(size, { maxLength: 6 }), { minLength: 1, maxLength: 3 });
  const cuts = fc.array(fc.oneof(fc.integer({ min: 1, max: 9 }), fc.integer({ min: 1, max: 300_000 })));
  const property = fc.property(streams, cuts, (sizes, reads) => {
    const sent = sizes.map((each, peer) =>
      each.map((bytes, index) => Buffer.alloc(bytes, `peer ${peer}, frame ${index};`)),
    );
    const peers = sent.map(
      (frames) => new Peer(Buffer.concat(frames.flatMap((frame) => [sizePrefix(frame.length), frame]))),
    );
    for (let turn = 0; peers.some(({ isDone }) => !isDone); turn++) {
      for (const peer of peers) peer.read(reads[turn % (reads.length + 1)] ?? 20_000);
    }
    const isSame = (frames: Buffer[], peer: number) =>
      frames.length === peers[peer].received.length &&
      frames.every((frame, index) => frame.equals(peers[peer].received[index]));
    return sent.every(isSame);
  });
  t.notThrows(() => fc.assert(property, { ...SEEDED, numRuns: 200 }));
});

test('a frame that is negative or too large is refused from its size alone', (t) => {
  for (const size of [-1, MAX_FRAME_BYTES + 1, 2 ** 31 - 1]) {
    t.throws(() => new Peer(sizePrefix(size)).read(4), { instanceOf: MalformedError });
  }
});
