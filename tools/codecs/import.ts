// Reduces the message definitions in Kafka's jars to the facts in messages.json.
// Usage: tsx tools/codecs/import.ts KAFKA_3_CLIENTS_JAR NEWEST_JAR...
import { readFileSync, writeFileSync } from 'node:fs';
import { strFromU8, unzipSync } from 'fflate';
import JSON5 from 'json5';
import { OPEN_END, TABLE_PATH, type Field, type Message, type Versions } from './table.ts';

const APIS = `Produce Fetch ListOffsets Metadata OffsetCommit OffsetFetch FindCoordinator JoinGroup Heartbeat LeaveGroup
  SyncGroup DescribeGroups ListGroups ApiVersions CreateTopics DeleteTopics InitProducerId OffsetForLeaderEpoch
  DescribeConfigs CreatePartitions DeleteGroups DescribeCluster DeleteRecords AddPartitionsToTxn AddOffsetsToTxn EndTxn
  WriteTxnMarkers TxnOffsetCommit DescribeProducers DescribeTransactions ListTransactions OffsetDelete
  ConsumerGroupHeartbeat ConsumerGroupDescribe AlterConfigs IncrementalAlterConfigs ListConfigResources
  DescribeTopicPartitions DescribeLogDirs AlterPartitionReassignments ListPartitionReassignments ElectLeaders
  UpdateFeatures DescribeAcls CreateAcls DeleteAcls SaslAuthenticate SaslHandshake DescribeUserScramCredentials
  AlterUserScramCredentials DescribeClientQuotas AlterClientQuotas`.split(/\s+/);
const DATA = `GroupMetadataKey GroupMetadataValue OffsetCommitKey OffsetCommitValue ConsumerProtocolSubscription
  ConsumerProtocolAssignment TransactionLogKey TransactionLogValue ConsumerGroupMetadataKey ConsumerGroupMetadataValue
  ConsumerGroupMemberMetadataKey ConsumerGroupMemberMetadataValue ConsumerGroupTargetAssignmentMetadataKey
  ConsumerGroupTargetAssignmentMetadataValue ConsumerGroupTargetAssignmentMemberKey
  ConsumerGroupTargetAssignmentMemberValue ConsumerGroupCurrentMemberAssignmentKey
  ConsumerGroupCurrentMemberAssignmentValue ConsumerGroupRegularExpressionKey ConsumerGroupRegularExpressionValue`.split(
  /\s+/,
);

interface Definition {
  name: string;
  type: string;
  apiKey?: number;
  versions?: string;
  validVersions: string;
  nullableVersions?: string;
  taggedVersions?: string;
  flexibleVersions?: string;
  latestVersionUnstable?: boolean;
  tag?: number | string;
  default?: unknown;
  fields?: Definition[];
  commonStructs?: Definition[];
}

function readJars(paths: string[]): Map<string, Definition> {
  const files = paths.flatMap((path) =>
    Object.values(unzipSync(readFileSync(path), { filter: ({ name }) => /^common\/message\/.*\.json$/.test(name) })),
  );
  return new Map(files.map((file) => JSON5.parse<Definition>(strFromU8(file))).map((each) => [each.name, each]));
}

function parseVersions(text: string): Versions {
  const [low, high = low] = text.replace('+', `-${OPEN_END}`).split('-').map(Number);
  return [low, high];
}

function reduceField(field: Definition, message: Definition): Field {
  const type = field.type.replace('[]', '');
  const fields = field.fields ?? message.commonStructs?.find(({ name }) => name === type)?.fields;
  return {
    name: field.name[0].toLowerCase() + field.name.slice(1),
    type: fields ? 'struct' : type,
    array: field.type.startsWith('[]') || undefined,
    versions: parseVersions(field.versions ?? field.taggedVersions!),
    nullable: field.nullableVersions ? parseVersions(field.nullableVersions) : undefined,
    tag: field.tag === undefined ? undefined : Number(field.tag),
    default: field.default === undefined ? undefined : String(field.default),
    fields: fields?.map((each) => reduceField(each, message)),
  };
}

function reduce(message: Definition): Message {
  const [low, high] = parseVersions(message.validVersions);
  return {
    name: message.name,
    apiKey: message.apiKey,
    versions: [low, message.latestVersionUnstable ? high - 1 : high],
    firstFlexible: message.flexibleVersions === 'none' ? OPEN_END : parseVersions(message.flexibleVersions!)[0],
    fields: (message.fields ?? []).map((field) => reduceField(field, message)),
  };
}

/** Puts back the fields that exist only below `firstKept`, which Kafka 4 no longer describes. */
function restoreFields(fields: Field[], oldFields: Field[], firstKept: number): void {
  let at = 0;
  for (const old of oldFields) {
    const index = fields.findIndex(({ name }) => name === old.name);
    if (index >= 0) {
      at = index + 1;
      restoreFields(fields[index].fields ?? [], old.fields ?? [], firstKept);
    } else if (old.versions[1] < firstKept) {
      fields.splice(at++, 0, old);
    }
  }
}

const [oldJar, ...newJars] = process.argv.slice(2);
const oldDefinitions = readJars([oldJar]);
const definitions = readJars(newJars);
const messages = [...APIS.flatMap((api) => [`${api}Request`, `${api}Response`]), ...DATA].map((name) => {
  const message = reduce(definitions.get(name)!);
  const old = oldDefinitions.get(name);
  if (old) restoreFields(message.fields, reduce(old).fields, message.versions[0]);
  message.versions[0] = 0;
  return JSON.stringify(message);
});
writeFileSync(TABLE_PATH, `[\n${messages.join(',\n')}\n]\n`);
