import { Link, type LinkParts } from '../../coordinator/peers/link.ts';
import { batchEndOffset, splitBatches } from '../../protocol/batch.ts';
import type { Api } from '../../protocol/codec.ts';
import { ErrorCode } from '../../protocol/errors.ts';
import { Fetch, ListOffsets } from '../../protocol/generated/messages.ts';
import { READ_COMMITTED } from '../../protocol/isolation.ts';
import type { Topic } from '../../storage/topics.ts';
import { messageOf, VarveError } from '../../system/errors.ts';
import { checkOutcome } from '../manage/gateways.ts';
import { EARLIEST, LATEST } from '../manage/leaders.ts';
import { CHUNK_BYTES, type Bounds, type Chunk, type Source } from './source.ts';

const AS_CONSUMER = { replicaId: -1, isolationLevel: READ_COMMITTED };

/** The partitions that one other gateway leads. It asks as a gateway, so its caller has checked the permission. */
export class FarSource implements Source {
  readonly #parts: LinkParts;
  readonly #nodeId: number;
  #link: Link | undefined;
  #isClosed = false;

  constructor(parts: LinkParts, nodeId: number) {
    this.#parts = parts;
    this.#nodeId = nodeId;
  }

  async bounds(topic: Topic, indexes: number[]): Promise<Map<number, Bounds>> {
    const [starts, ends] = await Promise.all([
      this.#list(topic, indexes, EARLIEST),
      this.#list(topic, indexes, LATEST),
    ]);
    return new Map(indexes.map((index) => [index, { startOffset: starts.get(index)!, endOffset: ends.get(index)! }]));
  }

  async seekTime(topic: Topic, index: number, timeMs: number): Promise<number | undefined> {
    const offset = (await this.#list(topic, [index], timeMs)).get(index)!;
    return offset < 0 ? undefined : offset;
  }

  async read(topic: Topic, index: number, offset: number): Promise<Chunk> {
    const partitions = [{ partition: index, fetchOffset: offset, partitionMaxBytes: CHUNK_BYTES }];
    const request = { ...AS_CONSUMER, maxWaitMs: 0, minBytes: 1, topics: [{ topic: topic.name, partitions }] };
    const { responses } = await this.#call(Fetch, 12, request);
    const { errorCode = 0, records, abortedTransactions = null } = responses[0]?.partitions[0] ?? {};
    if (errorCode !== ErrorCode.OFFSET_OUT_OF_RANGE)
      checkOutcome({ errorCode }, `read partition ${index} at offset ${offset}`);
    const last = records && [...splitBatches(records)].at(-1);
    // Its download from the archive goes on, and the next Fetch finds it.
    if (!last) throw new VarveError('unavailable', `Gateway ${this.#nodeId} has not read offset ${offset} in time.`);
    return { partitionIndex: index, records, abortedTransactions, nextOffset: batchEndOffset(last) };
  }

  close(): void {
    this.#isClosed = true;
    this.#link?.close(new Error('it is no longer asked'));
  }

  async #list({ name }: Topic, indexes: number[], timestamp: number): Promise<Map<number, number>> {
    const partitions = indexes.map((partitionIndex) => ({ partitionIndex, timestamp }));
    const { topics } = await this.#call(ListOffsets, 2, { ...AS_CONSUMER, topics: [{ name, partitions }] });
    const answers = topics.flatMap((topic) => topic.partitions);
    for (const answer of answers) checkOutcome(answer, `find an offset in partition ${answer.partitionIndex}`);
    return new Map(answers.map(({ partitionIndex, offset }) => [partitionIndex, offset]));
  }

  async #call<Input, Reply>(api: Api<unknown, Input, Reply>, version: number, request: Input): Promise<Reply> {
    const node = this.#parts.placement.nodes.find(({ id }) => id === this.#nodeId);
    if (!node || this.#isClosed) throw new VarveError('unavailable', 'A partition has no leader just now. Try again.');
    if (!this.#link || this.#link.isClosed) this.#link = new Link(this.#parts, node, 'reports');
    return this.#link.call(api, version, request).catch((cause: unknown) => {
      throw new VarveError('unavailable', `Gateway ${node.id} does not answer (${messageOf(cause)}).`, { cause });
    });
  }
}
