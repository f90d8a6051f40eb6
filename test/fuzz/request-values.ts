// Requests of any API and version, made from the table of Kafka's messages: mostly sensible, with a few extreme values.
import { Attribute } from '../../src/protocol/batch.ts';
import { encodePrefixed, type Api } from '../../src/protocol/codec.ts';
import { ErrorCode } from '../../src/protocol/errors.ts';
import { ConsumerProtocolAssignment, ConsumerProtocolSubscription } from '../../src/protocol/generated/messages.ts';
import { ZERO_UUID } from '../../src/protocol/uuid.ts';
import { TOPIC_CONFIGS } from '../../src/storage/topic-config-table.ts';
import type { Field, Versions } from '../../tools/codecs/table.ts';
import { messages } from '../protocol/message-values.ts';
import type { Dice } from '../simulation/world/dice.ts';
import { brokenBatch, NOW_MS, validBatch } from './batches.ts';
import { edgeNumber, edgeText, mutated } from './mutate.ts';

export const TOPICS = ['a', 'b', 'c'];
const NAMES = [...TOPICS, ...TOPICS, 'd', 'e'];
const CONFIGS = [...TOPIC_CONFIGS.keys(), 'log.retention.ms', 'consumer.session.timeout.ms'];
const SUBSCRIPTION = encodePrefixed(ConsumerProtocolSubscription, { topics: TOPICS }, 3);
const ASSIGNMENT = encodePrefixed(
  ConsumerProtocolAssignment,
  { assignedPartitions: [{ topic: 'a', partitions: [0] }] },
  3,
);

/** The first pattern that fits `API.parent.field` gives its sensible values. */
const SENSIBLE: [RegExp, unknown[]][] = [
  [/configs\.name|configurationKeys/, CONFIGS],
  [/configs\.value/, ['1', '100', '60000', '0.5', 'true', 'compact', 'delete', 'gzip', 'zstd', 'LogAppendTime']],
  [/protocols\.name|protocolName|serverAssignor/, ['range']],
  [/Credentials.*\.name/, ['x', 'y']],
  [/(Txn|Produce)\..*\.name$/, ['a']],
  [/\.(name|topic|topicNames?|resourceName(Filter)?|subscribedTopicNames|entityName|match)$/, NAMES],
  [/Regex|Pattern$/, [null, null, '.*', '[ab]']],
  [/[iI]nstanceId/, [...Array(15).fill(null), 'static']],
  [/Acls.*(resourceType|[pP]atternType|operation|permissionType)/, [2, 3, 3, 3, 4]],
  [/principal/, ['User:x', 'User:*']],
  [/host/, ['*']],
  [/resourceType/, [2, 2, 2, 4, 32]],
  [/entityType/, ['user', 'client-id']],
  [/ops\.key/, ['producer_byte_rate', 'consumer_byte_rate', 'request_percentage', 'controller_mutation_rate']],
  [/\.acks/, [-1, 1, 0]],
  [/JoinGroup.rebalanceTimeoutMs/, [1, 1, 1, 10_000]],
  [/maxWaitMs/, [0, 0, 0, 10]],
  [/Ms$|[mM]axBytes|ops\.value/, [10_000, 100_000]],
  [/(Leader|Fetched)Epoch|replicaId|InitProducerId.*\.producer/, [-1]],
  [/timestamp/, [-1, -2, -3, -4, NOW_MS]],
  [/numPartitions|\.count|Limit/, [2, 3, 4]],
  [/replicationFactor|brokerIds|replicas/, [1]],
  [/Credentials.*mechanism/, [1, 2]],
  [/\.mechanism/, ['PLAIN', 'SCRAM-SHA-256']],
  [/iterations/, [4096]],
  [/salt/, [Buffer.alloc(32, 1), Buffer.alloc(64, 1)]],
  [/protocolType/, ['consumer']],
  [/\.metadata/, [SUBSCRIPTION]],
  [/\.assignment$/, [ASSIGNMENT]],
  [/validateOnly|2Pc|Prepared/, [false, false, false, true]],
  [/Offset$|\.offset$/, [0, 0, 1, 5]],
  [/\.feature$/, ['metadata.version', 'group.version']],
  [/ConsumerGroupHeartbeat.*memberEpoch/, [0]],
  [/ConsumerGroupHeartbeat.*memberId/, ['m', 'n']],
  [/JoinGroup.memberId/, ['']],
  [/Fetch.sessionEpoch/, [-1, 0, 0, 1]],
];
const BY_TYPE = { bool: [true, false], string: ['a'], bytes: [Buffer.alloc(0)], uuid: [ZERO_UUID] };
const FORGETTING: unknown[] = [ErrorCode.UNKNOWN_MEMBER_ID, ErrorCode.FENCED_MEMBER_EPOCH];
const BITS = { int8: 8, int16: 16, int32: 32, int64: 64 };
/** Fields that repeat what a reply told, by the name that they have there. */
const TOLD: [RegExp, string][] = [
  [/\.(groupIds?|groups|groupsNames|coordinatorKeys)$|FindCoordinator.*\.key$/, 'groupId'],
  [/[tT]ransactionalIds?$/, 'transactionalId'],
  [/^(?!InitProducerId).*[pP]roducerId$/, 'producerId'],
  [/^(?!InitProducerId).*[pP]roducerEpoch$/, 'producerEpoch'],
  [/\.(generationId|generationIdOrMemberEpoch|memberEpoch)$/, 'generationId'],
  [/\.memberId/, 'memberId'],
  [/\.sessionId/, 'sessionId'],
];

const rules = new Map<string, { sensible?: unknown[]; told?: string }>();
function ruleOf(path: string) {
  const find = <Value>(table: [RegExp, Value][]) => table.find(([pattern]) => pattern.test(path))?.[1];
  if (!rules.has(path)) rules.set(path, { sensible: find(SENSIBLE), told: find(TOLD) });
  return rules.get(path);
}

/** A client that remembers what it was told, so that its requests get past the first checks. */
export class Actor {
  readonly #dice: Dice;
  readonly #topicIds: string[];
  readonly #told: Record<string, unknown>;
  #version = 0;
  #extremeShare = 0;

  constructor(dice: Dice, index: number, topicIds: string[]) {
    this.#dice = dice;
    this.#topicIds = topicIds;
    this.#told = { groupId: `group-${index % 3}`, transactionalId: `transactions-${index}` };
  }

  hear(reply: Record<string, unknown>): void {
    if (FORGETTING.includes(reply.errorCode)) this.#told.memberId = this.#told.generationId = undefined;
    if (reply.errorCode && reply.errorCode !== ErrorCode.MEMBER_ID_REQUIRED) return;
    for (const name of ['producerId', 'producerEpoch', 'generationId', 'memberId', 'sessionId']) {
      this.#told[name] = reply[name] ?? this.#told[name];
    }
    this.#told.generationId = reply.memberEpoch ?? this.#told.generationId;
  }

  request(api: Api, version: number): object {
    this.#version = version;
    this.#extremeShare = this.#dice.oneOf([0, 0, 0.05, 0.1, 0.3]);
    return this.#struct(api.name, messages.find(({ name }) => name === `${api.name}Request`).fields);
  }

  #has(range: Versions | undefined): boolean {
    return range !== undefined && range[0] <= this.#version && this.#version <= range[1];
  }

  #struct(path: string, fields: Field[]): object {
    const present = fields.filter(({ versions }) => this.#has(versions));
    return Object.fromEntries(present.map((field) => [field.name, this.#field(`${path}.${field.name}`, field)]));
  }

  #field(path: string, field: Field): unknown {
    const dice = this.#dice;
    const isExtreme = dice.chance(this.#extremeShare);
    const isRare =
      /Topics\.topics\.assignments$|Partitions\.topics\.assignments$|forgotten|Heartbeat.topicPartitions$/.test(path);
    if (this.#has(field.nullable) && dice.chance(isRare && !path.includes('Heartbeat') ? 0.8 : isExtreme ? 0.3 : 0))
      return null;
    const one = () => (field.fields ? this.#struct(path, field.fields) : this.#value(path, field));
    if (!field.array) return one();
    return Array.from({ length: isExtreme ? dice.oneOf([0, 2, 3, 12]) : Number(!isRare || dice.chance(0.2)) }, one);
  }

  #value(path: string, field: Field): unknown {
    const dice = this.#dice;
    const isExtreme = dice.chance(this.#extremeShare);
    if (field.type === 'records')
      return isExtreme || dice.chance(0.3) ? brokenBatch(dice, this.#batch()) : this.#batch();
    const { sensible = BY_TYPE[field.type] ?? [0, 0, 1], told } = ruleOf(path);
    const isByName = /^(Metadata|DeleteTopics)/.test(path) && dice.chance(0.8);
    const usual = field.name === 'topicId' && !isByName ? this.#topicIds : sensible;
    const remembered = told && dice.chance(0.95) ? this.#told[told] : undefined;
    const value = remembered ?? dice.oneOf(usual) ?? (this.#has(field.nullable) ? null : 'a');
    const chosen = isExtreme ? this.#extreme(field, value) : value;
    return field.name === 'committedOffset' ? BigInt.asIntN(64, BigInt(chosen as number)) : chosen;
  }

  #extreme({ type }: Field, usual: unknown): unknown {
    const dice = this.#dice;
    if (type === 'string') return edgeText(dice);
    if (type === 'bytes') return mutated(dice, usual as Buffer);
    if (type === 'uuid') return dice.oneOf([ZERO_UUID, dice.bytes(16).toString('base64url')]);
    if (type === 'float64') return dice.oneOf([NaN, Infinity, -0, Number.MIN_VALUE, Number.MAX_VALUE, 0.5]);
    return edgeNumber(dice, BITS[type]);
  }

  #batch(): Buffer {
    const dice = this.#dice;
    const { producerId = -1, producerEpoch } = this.#told as Record<string, number>;
    if (producerId < 0 || dice.chance(0.5)) return validBatch(dice);
    const attributes = dice.oneOf([0, Attribute.transactional]);
    return validBatch(dice, {
      attributes,
      producerId,
      producerEpoch,
      baseSequence: dice.oneOf([0, 0, 1, 2, 2 ** 31 - 1]),
    });
  }
}
