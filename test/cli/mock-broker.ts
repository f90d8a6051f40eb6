import { once } from 'node:events';
import { createServer, type AddressInfo, type Socket } from 'node:net';
import type { ExecutionContext } from 'ava';
import { batchEndOffset, BatchField } from '../../src/protocol/batch.ts';
import { buildBatch, type BatchOptions } from '../../src/protocol/build-batch.ts';
import type { Api } from '../../src/protocol/codec.ts';
import { readRequest, readRequestHeader, writeResponse } from '../../src/protocol/frames.ts';
import { Fetch, ListOffsets, Metadata } from '../../src/protocol/generated/messages.ts';
import type { FetchResponseResponsesPartitionsInput as Fetched } from '../../src/protocol/generated/messages.ts';
import { writeInt64 } from '../../src/protocol/int64.ts';
import { Reader } from '../../src/protocol/reader.ts';
import { Writer } from '../../src/protocol/writer.ts';

export function batchAt(offset: number, values: string[], options?: BatchOptions): Buffer {
  const batch = buildBatch(
    values.map((value) => ({ timestamp: 0, value: Buffer.from(value) })),
    options,
  );
  writeInt64(batch, offset, BatchField.baseOffset);
  return batch;
}

/**
 * Serves a topic of one partition, for the faults that a real broker does not show on demand. `script` may change each
 * Fetch's reply, which is otherwise the one batch that holds the offset.
 */
export async function startMockBroker(
  t: ExecutionContext,
  batches: Buffer[],
  script: (count: number, socket: Socket) => Fetched | undefined = () => undefined,
): Promise<string> {
  const end = batchEndOffset(batches.at(-1)!);
  let fetches = 0;

  function answer(reader: Reader, socket: Socket): void {
    const header = readRequestHeader(reader);
    const serve = <Request, Response>(
      api: Api<Request, unknown, unknown, Response>,
      handle: (request: Request) => Response,
    ) => {
      if (api.key !== header.apiKey) return;
      const writer = new Writer();
      writeResponse(writer, api, header, handle(readRequest(reader, api, header.version)));
      writer.sendTo(socket);
    };
    serve(Metadata, () => ({ brokers: [{ nodeId: 0 }], topics: [{ name: 'lake', partitions: [{ leaderId: 0 }] }] }));
    serve(ListOffsets, ({ topics }) => ({
      topics: [{ partitions: [{ offset: topics[0].partitions[0].timestamp === -1 ? end : 0 }] }],
    }));
    serve(Fetch, ({ topics }) => {
      const records = batches.find((batch) => batchEndOffset(batch) > topics[0].partitions[0].fetchOffset);
      return { responses: [{ partitions: [{ records, ...script(fetches++, socket) }] }] };
    });
  }

  const server = createServer((socket) => {
    let held = Buffer.alloc(0);
    socket.on('error', () => socket.destroy());
    socket.on('data', (data) => {
      held = Buffer.concat([held, data]);
      for (; held.length >= 4 && held.length >= 4 + held.readInt32BE(); held = held.subarray(4 + held.readInt32BE())) {
        answer(new Reader(held, 4), socket);
      }
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => server.close());
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}
