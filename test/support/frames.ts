// Requests as bytes, for clients that send them in ways that `Connection` does not.
import { writeRequest } from '../../src/protocol/frames.ts';
import { Writer } from '../../src/protocol/writer.ts';

export function frameOf(kind, version: number, request: object) {
  const writer = new Writer();
  writeRequest(writer, kind, { version, correlationId: 1, clientId: 'test' }, request);
  return Buffer.from(writer.toBuffer());
}

export function sized(content: Buffer, claimed = content.length) {
  const size = Buffer.alloc(4);
  size.writeInt32BE(claimed);
  return Buffer.concat([size, content]);
}
