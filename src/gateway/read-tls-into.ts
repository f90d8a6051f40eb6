import type { OnReadOpts, Socket } from 'node:net';

type Internals = Socket & { _handle: { useUserBuffer?: (buffer: Uint8Array) => void } };

/** Takes what is decrypted after a pause, one TLS record at a time. */
const spare = Buffer.allocUnsafeSlow(16 * 1024);

/** Node has `onread` for TLS, but takes it only from a client. Returns false if this Node keeps it in other fields. */
function setOnRead(socket: Internals, next: () => Uint8Array, callback: OnReadOpts['callback']): boolean {
  const symbols = Object.getOwnPropertySymbols(socket);
  const [first, generator, onRead] = ['kBuffer', 'kBufferGen', 'kBufferCb'].map((name) =>
    symbols.find(({ description }) => description === name),
  );
  if (!first || !generator || !onRead || !socket._handle.useUserBuffer) return false;
  Object.assign(socket, { [first]: next(), [generator]: next, [onRead]: callback });
  socket._handle.useUserBuffer(next());
  return true;
}

/**
 * Makes a TLS socket read as a plain one does with `onread`. Node decrypts all that one read has brought, some 64 KiB,
 * even after a pause. That rest, and an end that follows it, wait here for `resume`.
 */
export function readTlsInto(socket: Socket, onread: OnReadOpts): Socket {
  const { buffer } = onread;
  const space = typeof buffer === 'function' ? buffer : () => buffer;
  const [pause, resume] = [socket.pause.bind(socket), socket.resume.bind(socket)];
  const waiting: Buffer[] = [];
  let memory = space();
  let isPaused = false;
  let isResuming = false;

  function deliver(sizeBytes: number): void {
    if (!onread.callback(sizeBytes, memory)) isPaused = true;
    memory = space();
  }

  function copyIn(chunk: Buffer): void {
    let at = 0;
    while (at < chunk.length && !isPaused) {
      const sizeBytes = chunk.copy(memory, 0, at);
      at += sizeBytes;
      deliver(sizeBytes);
    }
    if (at < chunk.length) waiting.push(Buffer.from(chunk.subarray(at)));
  }

  function onRead(sizeBytes: number, given: Uint8Array): boolean {
    if (given === spare) copyIn(spare.subarray(0, sizeBytes));
    else deliver(sizeBytes);
    return !isPaused;
  }

  function goOn(): void {
    if (!isResuming || socket.destroyed) return;
    isResuming = isPaused = false;
    waiting.splice(0).forEach(copyIn);
    if (isPaused) return;
    if (socket.readableEnded) socket.end();
    else resume();
  }

  if (!setOnRead(socket as Internals, () => (isPaused ? spare : memory), onRead)) {
    socket.on('data', (chunk: Buffer) => {
      copyIn(chunk);
      if (isPaused) pause();
    });
  }
  socket.allowHalfOpen = true;
  socket.on('end', () => isPaused || socket.end());
  socket.pause = () => {
    isResuming = false;
    return pause();
  };
  socket.resume = () => {
    isResuming = true;
    process.nextTick(goOn);
    return socket;
  };
  return resume();
}
