import type { OnReadOpts, Socket } from 'node:net';

type Internals = Record<symbol, unknown> & { _handle: { useUserBuffer?: (buffer: Uint8Array) => void } };

function copyInto(socket: Socket, space: () => Uint8Array, callback: OnReadOpts['callback']): void {
  let buffer = space();
  socket.on('data', (chunk: Buffer) => {
    for (let at = 0; at < chunk.length; buffer = space()) {
      const sizeBytes = chunk.copy(buffer, 0, at);
      at += sizeBytes;
      if (!callback(sizeBytes, buffer)) socket.pause();
    }
  });
}

/**
 * Node has `onread` for TLS, but only takes it from a client. This sets the same fields on a server's socket, and
 * copies instead if a version of Node has others. Up to 64 KiB that was read already still comes after a pause.
 */
export function readTlsInto(socket: Socket, { buffer, callback }: OnReadOpts): Socket {
  const space = typeof buffer === 'function' ? buffer : () => buffer;
  const internals = socket as Socket & Internals;
  const symbols = Object.getOwnPropertySymbols(socket);
  const [first, next, onRead] = ['kBuffer', 'kBufferGen', 'kBufferCb'].map((name) =>
    symbols.find(({ description }) => description === name),
  );
  if (first && next && onRead && internals._handle.useUserBuffer) {
    const memory = space();
    Object.assign(socket, { [first]: memory, [next]: space, [onRead]: callback });
    internals._handle.useUserBuffer(memory);
  } else copyInto(socket, space, callback);
  return socket.resume();
}
