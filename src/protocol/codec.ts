import { Reader } from './reader.ts';
import { Writer } from './writer.ts';

/** Reads and writes one message in every version. Fields left out of `Input` take Kafka's defaults. */
export interface Codec<Value, Input> {
  readonly maxVersion: number;
  readonly firstFlexible: number;
  read(reader: Reader, version: number): Value;
  write(writer: Writer, value: Input, version: number): void;
}

export interface Api<Request = unknown, RequestInput = unknown, Response = unknown, ResponseInput = unknown> {
  readonly name: string;
  readonly key: number;
  readonly request: Codec<Request, RequestInput>;
  readonly response: Codec<Response, ResponseInput>;
}

/** Such messages are small and many, so they share a writer. One that has failed halfway does not come back. */
let spareWriter: Writer | undefined;

/** Encodes a message that stands outside a frame, such as a record's key, after a 16-bit prefix. */
export function encodePrefixed<Input>(
  codec: Codec<unknown, Input>,
  value: Input,
  version: number,
  prefix = version,
): Buffer {
  const writer = spareWriter ?? new Writer();
  spareWriter = undefined;
  writer.int16(prefix);
  writer.flexible = version >= codec.firstFlexible;
  codec.write(writer, value, version);
  spareWriter = writer;
  return writer.takeBuffer();
}

/** The reverse of `encodePrefixed`. The prefix is the version unless one is given; newer ones only add fields. */
export function decodePrefixed<Value>(codec: Codec<Value, unknown>, bytes: Buffer, version?: number): Value {
  const reader = new Reader(bytes);
  const prefix = reader.int16();
  version ??= Math.min(prefix, codec.maxVersion);
  reader.flexible = version >= codec.firstFlexible;
  return codec.read(reader, version);
}
