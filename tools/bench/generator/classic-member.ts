import type { Codec } from '../../../src/protocol/codec.ts';
import { readResponse } from '../../../src/protocol/frames.ts';
import { ConsumerProtocolSubscription, JoinGroup, SyncGroup } from '../../../src/protocol/generated/messages.ts';
import type { SyncGroupRequestInput } from '../../../src/protocol/generated/messages.ts';
import type { Reader } from '../../../src/protocol/reader.ts';
import { Writer } from '../../../src/protocol/writer.ts';
import { checkCode } from './checks.ts';
import { GROUP } from './group.ts';
import { TOPIC } from './topic.ts';
import { encodeFrame, Wire } from './wire.ts';

export const Version = { join: 9, sync: 5, heartbeat: 4, leave: 5, embedded: 3 };
const PROTOCOL = { protocolType: 'consumer', protocolName: 'roundrobin' };
/** Members send no heartbeats between rounds, so a session has to outlast that gap. */
const SESSION_TIMEOUT_MS = 300_000;

export function embed<Input>(codec: Codec<unknown, Input>, value: Input): Buffer {
  const writer = new Writer();
  writer.int16(Version.embedded);
  codec.write(writer, value, Version.embedded);
  return writer.toBuffer();
}

export const JOIN = {
  ...GROUP,
  protocolType: PROTOCOL.protocolType,
  sessionTimeoutMs: SESSION_TIMEOUT_MS,
  protocols: [{ name: PROTOCOL.protocolName, metadata: embed(ConsumerProtocolSubscription, { topics: [TOPIC] }) }],
};

/** Its requests are encoded once, so that a rebalance costs the generator little more than its reads and writes. */
export class Member {
  assignment: Buffer | undefined;
  readonly memberId: string;
  readonly #wire: Wire;
  readonly #join: Buffer;
  readonly #sync: Buffer;
  readonly #generationAt: number;
  #onReply: (reader: Reader) => void = () => {};

  constructor(address: string, memberId: string, onFailure: (error: Error) => void) {
    this.memberId = memberId;
    this.#wire = new Wire(address, (reader) => this.#onReply(reader));
    this.#wire.failed.catch(onFailure);
    this.#join = encodeFrame(JoinGroup, Version.join, { ...JOIN, memberId });
    this.#sync = this.#syncFrame(0, []);
    this.#generationAt = this.#sync.lastIndexOf(GROUP.groupId, this.#sync.indexOf(memberId) - 1) + GROUP.groupId.length;
  }

  /** Checks that it joins this generation. Only the leader is told the members, and hands out `dealt`. */
  joinAndSync(generationId: number, dealt: Buffer[], onSynced: () => void): void {
    this.#send(this.#join, (reader) => {
      const joined = readResponse(reader, JoinGroup, Version.join);
      checkCode(joined.errorCode, 'JoinGroup');
      if (joined.generationId !== generationId) {
        throw new Error(`a member joined generation ${joined.generationId} in place of ${generationId}`);
      }
      const assignments = joined.members.map(({ memberId }, place) => ({ memberId, assignment: dealt[place] }));
      this.#sync.writeInt32BE(generationId, this.#generationAt);
      this.#send(assignments.length > 0 ? this.#syncFrame(generationId, assignments) : this.#sync, (reader) => {
        const synced = readResponse(reader, SyncGroup, Version.sync);
        checkCode(synced.errorCode, 'SyncGroup');
        this.assignment = synced.assignment;
        onSynced();
      });
    });
  }

  close(): void {
    this.#wire.close();
  }

  #syncFrame(generationId: number, assignments: SyncGroupRequestInput['assignments']): Buffer {
    const request = { groupId: GROUP.groupId, ...PROTOCOL, generationId, memberId: this.memberId, assignments };
    return encodeFrame(SyncGroup, Version.sync, request);
  }

  #send(frame: Buffer, onReply: (reader: Reader) => void): void {
    this.#onReply = onReply;
    this.#wire.send(frame);
  }
}
