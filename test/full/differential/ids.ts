import { BATCH_HEADER_BYTES, BatchField, batchProducerId, computeBatchCrc } from '../../../src/protocol/batch.ts';
import { writeInt64 } from '../../../src/protocol/int64.ts';
import { ZERO_UUID } from '../../../src/protocol/uuid.ts';
import { mapLeaves, type Node } from './tree.ts';

/** The fields that hold something a broker makes up, and the kind of id in each. */
const KINDS: Record<string, string | undefined> = {
  topicId: 'topic',
  producerId: 'producer',
  v3AndBelowProducerId: 'producer',
  producerIdFilters: 'producer',
  memberId: 'member',
  leader: 'member',
  sessionId: 'session',
  clusterId: 'cluster',
  port: 'port',
};

function isUnset(field: string, id: unknown) {
  return [undefined, null, '', -1, ZERO_UUID].includes(id as string) || (field === 'sessionId' && id === 0);
}

/** Pairs each id that Kafka gave out with the one that Varve gave in its place. The steps know only Kafka's. */
export class Ids {
  readonly #varves = new Map<string, unknown>();
  readonly #kafkas = new Map<string, unknown>();

  /** An id is paired once, so a broker that reuses or changes one goes on to disagree. */
  learn(kafka: Node, varve: Node) {
    for (const [field, kind] of Object.entries(KINDS)) {
      const [a, b] = [kafka[field], varve[field]];
      if (field === 'leader' || isUnset(field, a) || isUnset(field, b)) continue;
      if (this.#varves.has(`${kind} ${a}`) || this.#kafkas.has(`${kind} ${b}`)) continue;
      this.#varves.set(`${kind} ${a}`, b);
      this.#kafkas.set(`${kind} ${b}`, a);
    }
    for (const list of ['topics', 'brokers']) {
      for (const item of (kafka[list] ?? []) as Node[]) {
        const twin = (varve[list] as Node[] | undefined)?.find(({ name }) => name === item.name);
        if (twin) this.learn(item, twin);
      }
    }
  }

  forVarve<Request>(request: Request): Request {
    return mapLeaves(request, (leaf, field) =>
      field === 'records' && leaf ? this.#batchForVarve(leaf as Buffer) : this.#swap(this.#varves, leaf, field),
    );
  }

  fromVarve<Reply>(reply: Reply): Reply {
    return mapLeaves(reply, (leaf, field) => this.#swap(this.#kafkas, leaf, field));
  }

  #swap(ids: Map<string, unknown>, leaf: unknown, field: string) {
    return (KINDS[field] && ids.get(`${KINDS[field]} ${leaf}`)) ?? leaf;
  }

  /** A wrong CRC stays wrong. */
  #batchForVarve(batch: Buffer) {
    if (batch.length < BATCH_HEADER_BYTES) return batch;
    const copy = Buffer.from(batch);
    writeInt64(copy, this.#swap(this.#varves, batchProducerId(batch), 'producerId') as number, BatchField.producerId);
    const crc = batch.readInt32BE(BatchField.crc) ^ computeBatchCrc(batch) ^ computeBatchCrc(copy);
    copy.writeInt32BE(crc, BatchField.crc);
    return copy;
  }
}
