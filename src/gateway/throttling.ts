// Joins a connection to its quotas.
import type { FrameBuffer } from '../protocol/frame-buffer.ts';
import { readRequestHeader } from '../protocol/frames.ts';
import { Reader } from '../protocol/reader.ts';
import { Throttle, type Throttled } from '../security/quotas/throttle.ts';
import type { Peer } from './exchange.ts';

const SIZE_BYTES = 4;
/** A header's key, version and correlation id, and the length of its client id. */
const FIXED_HEADER_BYTES = 10;

export function openThrottle(peer: Peer, refuse: Throttled['refuse']): Throttle {
  const { services, session, signal } = peer;
  const isPeer = (): boolean => services.peerSessions.of(signal) !== undefined;
  const throttle = new Throttle(services.security.quotas, { session, isPeer, refuse, resume: () => peer.onAdmit() });
  signal.addEventListener('abort', () => throttle.end(), { once: true });
  return throttle;
}

/** Judges the next request by its header, so that one that has to wait takes no memory for its body. */
export function admitsNext(throttle: Throttle, { bytes, frameStart, heldBytes }: FrameBuffer): boolean {
  const sizeAt = frameStart - SIZE_BYTES;
  const receivedEnd = sizeAt + heldBytes;
  const clientIdAt = frameStart + FIXED_HEADER_BYTES;
  const hasHeader = clientIdAt <= receivedEnd && clientIdAt + bytes.readInt16BE(clientIdAt - 2) <= receivedEnd;
  if (!hasHeader) return !throttle.isHeld;
  const sizeBytes = bytes.readInt32BE(sizeAt);
  const header = readRequestHeader(new Reader(bytes, frameStart, Math.min(receivedEnd, frameStart + sizeBytes)));
  return throttle.admits(header.apiKey, header.clientId, sizeBytes);
}
