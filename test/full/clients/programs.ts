// Each client library has a small program here, and all take the same arguments:
//
//   BROKER produce TOPIC CODEC...
//     Reads KEY<tab>VALUE lines, and sends them all once with each codec.
//   BROKER consume TOPIC GROUP COUNT classic|consumer
//     Joins the group with that protocol, and prints COUNT records as PARTITION<tab>OFFSET<tab>KEY<tab>VALUE.
//     Then it commits and leaves.
//   BROKER copy TOPIC GROUP COUNT TARGET commit|abort
//     Reads COUNT records in the group. In one transaction, whose id is GROUP, it writes them to TARGET and sends their
//     offsets, and then ends that as told. Each value gets the outcome and a space in front.
//
// Consumers are read_committed, and start at the earliest record when their group has no offset.
import { join } from 'node:path';
import { installGoProgram } from '../../../tools/services/go.ts';
import { installStreams } from '../../../tools/services/kafka.ts';
import { installPython } from '../../../tools/services/python.ts';
import { java, linesOf, run, type Command } from './support/run.ts';
import type { Pair, Stored } from './support/observer.ts';

export type Protocol = 'classic' | 'consumer';

export interface Program {
  install(): Promise<Command>;
  protocols: Protocol[];
  canCopy: boolean;
}

const here = (path: string) => join(import.meta.dirname, path);
const go = (library: string) => async () => [await installGoProgram(here('go')), library];
const python = (file: string) => async () => [
  await installPython(here('python/requirements.txt')),
  '-B',
  here(`python/${file}`),
];

export const programs = {
  kcat: { install: async () => ['bash', here('kcat.sh')], protocols: ['classic'], canCopy: false },
  'confluent-kafka': { install: python('on_confluent_kafka.py'), protocols: ['classic', 'consumer'], canCopy: true },
  'kafka-python': { install: python('on_kafka_python.py'), protocols: ['classic'], canCopy: true },
  Java: {
    install: async () => java(await installStreams(), here('java/Client.java')),
    protocols: ['classic', 'consumer'],
    canCopy: true,
  },
  'franz-go': { install: go('franz-go'), protocols: ['classic', 'consumer'], canCopy: true },
  sarama: { install: go('sarama'), protocols: ['classic'], canCopy: true },
  'sarama at its newest versions': { install: go('sarama-newest'), protocols: ['classic'], canCopy: true },
} satisfies Record<string, Program>;

/** The lines that `consume` prints for these records. */
export function printed(records: Stored[]) {
  return records.map(({ partition, offset, key, value }) => [partition, offset, key, value].join('\t'));
}

export async function clientOf(program: Program, { address }: { address: string }) {
  const command = [...(await program.install()), address];
  return {
    produce: (topic: string, codecs: string[], pairs: Pair[]) =>
      run([...command, 'produce', topic, ...codecs], pairs.map(({ key, value }) => `${key}\t${value}\n`).join('')),

    /** Sorted by partition alone, so that the order within each shows. */
    async consume(topic: string, group: string, count: number, protocol: Protocol = 'classic') {
      const lines = linesOf(await run([...command, 'consume', topic, group, `${count}`, protocol]));
      return lines.sort((a, b) => parseInt(a) - parseInt(b));
    },

    copy: (topic: string, group: string, count: number, target: string, outcome: 'commit' | 'abort') =>
      run([...command, 'copy', topic, group, `${count}`, target, outcome]),
  };
}
