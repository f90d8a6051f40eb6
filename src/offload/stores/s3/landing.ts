// Node's HTTP client allocates twice and copies once for every 64 KiB of a body, which costs several times the read itself.
// So the body of a ranged GET is read from the socket straight into place, and that client is shown an empty one.
import type { Socket } from 'node:net';

const HEAD_END = '\r\n\r\n';
const LENGTH = /^content-length: *(\d+) *$/gim;

// Reads on one thread never overlap, and what arrives here is copied out at once.
const shared = Buffer.allocUnsafeSlow(64 * 1024);

/** Where one request's body goes. */
export interface Landing {
  readonly bytes: Uint8Array;
  /** Otherwise the body comes the usual way. */
  isFilled: boolean;
}

/** The head as the HTTP client is to see it, if it announces just the body that is expected. */
function emptied(head: string, sizeBytes: number): string | undefined {
  if (!head.startsWith('HTTP/1.1 206 ') || /^transfer-encoding:/im.test(head)) return undefined;
  const lengths = [...head.matchAll(LENGTH)];
  if (lengths.length !== 1 || lengths[0]![1] !== String(sizeBytes)) return undefined;
  return head.replace(LENGTH, 'content-length: 0');
}

/** Takes one connection's reads, and passes on unchanged every reply but the one that it expects. */
export class Receiver {
  #expected: Landing | undefined;
  /** The head is held back until the body is whole. */
  #body: { landing: Landing; head: string; filledBytes: number } | undefined;

  /** Comes before each request. */
  expect(landing: Landing | undefined): void {
    this.#expected = landing;
  }

  /** The memory for the next read. */
  space(): Uint8Array {
    return this.#body?.landing.bytes.subarray(this.#body.filledBytes) ?? shared;
  }

  /** Returns whether to go on reading. */
  receive(sizeBytes: number, socket: Pick<Socket, 'push'>): boolean {
    if (this.#body) this.#body.filledBytes += sizeBytes;
    else if (!this.#begin(shared.subarray(0, sizeBytes)))
      return socket.push(Buffer.from(shared.subarray(0, sizeBytes)));
    const { landing, head, filledBytes } = this.#body!;
    if (filledBytes < landing.bytes.length) return true;
    this.#body = undefined;
    landing.isFilled = true;
    return socket.push(Buffer.from(head, 'latin1'));
  }

  #begin(bytes: Buffer): boolean {
    const landing = this.#expected;
    this.#expected = undefined;
    const headEnd = landing ? bytes.indexOf(HEAD_END) : -1;
    if (!landing || headEnd < 0) return false;
    const start = bytes.subarray(headEnd + HEAD_END.length);
    const head = emptied(bytes.toString('latin1', 0, headEnd + HEAD_END.length), landing.bytes.length);
    if (!head || start.length > landing.bytes.length) return false;
    landing.bytes.set(start);
    this.#body = { landing, head, filledBytes: start.length };
    return true;
  }
}
