// The ways in which an intended difference can be allowed for.
import type { Api } from '../../../src/protocol/codec.ts';
import { ErrorCode } from '../../../src/protocol/errors.ts';
import type * as api from '../../../src/protocol/generated/messages.ts';

interface Sent<Request> {
  version: number;
  request: Request;
}

interface Exchange<Request, Reply> extends Sent<Request> {
  kafka: Reply;
  varve: Reply;
}

interface Allowance<Request, Reply> {
  /** What Kafka must be asked in order to do as Varve does. */
  askKafka?(sent: Sent<Request>): Partial<Sent<Request>> | undefined;
  /** Whether Kafka gives Varve's reply only to a later attempt. */
  askAgain?(exchange: Omit<Exchange<Request, Reply>, 'varve'>): boolean;
  /** Whether Varve's reply is the right one where Kafka closes the connection. */
  kafkaHangsUp?(exchange: Omit<Exchange<Request, Reply>, 'kafka'>): boolean;
  /** Edits the normalised replies, so that they agree on this point. */
  reconcile?(exchange: Exchange<Request, Reply>): void;
}

export interface Difference extends Allowance<unknown, unknown> {
  /** The first cell of its row in docs/compatibility.md. */
  row: string;
  api: Api;
}

export function differ<Request, Reply>(
  row: string,
  api: Api<unknown, Request, Reply>,
  allowance: Allowance<Request, Reply>,
) {
  return { row, api, ...allowance } as Difference;
}

/** Pairs the items of two lists that agree in these fields. */
export function* twins<Item>(kafka: Item[], varve: Item[], ...fields: (keyof Item)[]): Generator<[Item, Item]> {
  for (const a of kafka) for (const b of varve) if (fields.every((field) => a[field] === b[field])) yield [a, b];
}

export function* fetched({ kafka, varve }: { kafka: api.FetchResponse; varve: api.FetchResponse }) {
  for (const [a, b] of twins(kafka.responses, varve.responses, 'topic', 'topicId'))
    yield* twins(a.partitions, b.partitions, 'partitionIndex');
}

export function* lookedUp({ request, kafka, varve }: Exchange<api.ListOffsetsRequestInput, api.ListOffsetsResponse>) {
  for (const [a, b] of twins(kafka.topics, varve.topics, 'name')) {
    const asked: api.ListOffsetsRequestTopicsInput & { startOffsets?: number[] } = request.topics!.find(
      ({ name }) => name === a.name,
    )!;
    for (const [x, y] of twins(a.partitions, b.partitions, 'partitionIndex')) {
      if (x.errorCode !== ErrorCode.NONE || y.errorCode !== ErrorCode.NONE) continue;
      const { timestamp } = asked.partitions!.find(({ partitionIndex }) => partitionIndex === x.partitionIndex)!;
      yield [x, y, timestamp!, asked.startOffsets?.[x.partitionIndex] ?? 0] as const;
    }
  }
}
