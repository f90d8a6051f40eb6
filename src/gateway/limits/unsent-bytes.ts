import type { Socket } from 'node:net';

interface Handle {
  writeQueueSize?: number;
  /** The TCP handle under a TLS one. */
  _parent?: Handle;
}

/** A write calls back only once all of it has gone, so only the handle shows that a slow client is reading. */
export function unsentBytesOf(socket: Socket): number {
  if (socket.writableLength === 0) return 0;
  const handle = (socket as Socket & { _handle: Handle | null })._handle;
  return (handle?._parent ?? handle)?.writeQueueSize ?? socket.writableLength;
}
