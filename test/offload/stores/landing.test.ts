import test from 'ava';
import fc from 'fast-check';
import { Receiver } from '../../../src/offload/stores/s3/landing.ts';

const BODY = 'HTTP/1.1 206 in a body\r\n\r\n'.repeat(5000);
const headOf = (fields: string, status = 206) => `HTTP/1.1 ${status} Words\r\nETag: "x"\r\n${fields}\r\n\r\n`;
const HEAD = headOf(`Content-Length: ${BODY.length}`);

/** Reads a reply as a socket would, in reads of at most these sizes. Returns what the HTTP client sees, and the landing. */
function deliver(receiver: Receiver, reply: string, readSizes: number[] = []) {
  const landing = { bytes: Buffer.alloc(BODY.length), isFilled: false };
  let seen = '';
  const socket = { push: (bytes: Buffer) => ((seen += bytes.toString()), true) };
  receiver.expect(landing);
  for (let rest = Buffer.from(reply), read = 0; rest.length > 0; read++) {
    const sizeBytes = rest.copy(receiver.space(), 0, 0, readSizes[read]);
    receiver.receive(sizeBytes, socket);
    rest = rest.subarray(sizeBytes);
  }
  return { seen, landed: landing.isFilled ? landing.bytes.toString() : undefined };
}

test('however a reply is cut, its body lands whole or is passed on whole, and the next reply is not affected', (t) => {
  const receiver = new Receiver();
  const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 100 }), fc.integer({ min: 1, max: 70_000 })));
  const property = fc.property(sizes, (readSizes) => {
    const { seen, landed } = deliver(receiver, HEAD + BODY, readSizes);
    if (readSizes[0]! < HEAD.length) t.true(seen === HEAD + BODY && landed === undefined);
    else t.true(seen === headOf('content-length: 0') && landed === BODY);
  });
  fc.assert(property, { seed: 5, numRuns: 100 });
});

test('a reply of another status, length or framing is passed on unchanged', (t) => {
  for (const head of [
    headOf(`Content-Length: ${BODY.length}`, 200),
    headOf(`Content-Length: ${BODY.length - 1}`),
    headOf(`Content-Length: ${BODY.length}\r\nContent-Length: 3`),
    headOf(`Content-Length: ${BODY.length}\r\nTransfer-Encoding: chunked`),
    headOf('Connection: close'),
  ]) {
    const { seen, landed } = deliver(new Receiver(), head + BODY);
    t.true(seen === head + BODY && landed === undefined, head);
  }
});

test('a body that is cut short shows as no reply at all', (t) => {
  t.deepEqual(deliver(new Receiver(), HEAD + BODY.slice(1)), { seen: '', landed: undefined });
});
