// Runs the clients. Each program takes BROKERS NAME..., and prints the events of history.ts as lines of JSON.
// A name starts with its role:
//
//   producer     sends to "plain" at a fixed rate, idempotently
//   burster      sends one large batch to "bulk" for each line "burst PARTITION" of its input
//   transactor   sends to three partitions of "atomic" in each transaction
//   copier       copies "plain" and "atomic" to "copies", with its group's offsets in the transaction
//   classic, consumer   read those two topics in a group of that name and protocol
//   reader       reads every topic, in no group
//
// The line "finish" stops the first three, and the end of the input stops the program.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { installGoProgram } from '../../../tools/services/go.ts';
import { installStreams } from '../../../tools/services/kafka.ts';
import { java } from '../clients/support/run.ts';
import type { Event } from './history.ts';

export const TOPICS = ['plain', 'atomic', 'copies', 'bulk'];
export const SOURCES = ['plain', 'atomic'];
export const GROUPS = ['classic', 'consumer', 'copier'];
export const PARTITIONS = [0, 1, 2, 3, 4, 5];

const PROGRAMS = {
  go: async () => [await installGoProgram(`${import.meta.dirname}/go`)],
  java: async () => java(await installStreams(), `${import.meta.dirname}/Actors.java`),
};

export type Cast = Partial<Record<keyof typeof PROGRAMS, string[]>>;
export type Clients = Awaited<ReturnType<typeof startClients>>;

export const roleOf = (name: string) => name.split('-')[0];

export async function startClients(brokers: string[], cast: Cast) {
  const events: Event[] = [];
  const parts = Object.entries(cast);
  const commands = await Promise.all(parts.map(([program]) => PROGRAMS[program]()));
  const children = parts.map(([client, names], at) => {
    const [program, ...args] = commands[at];
    const child = spawn(program, [...args, String(brokers), ...names]);
    let said = '';
    child.stdin.on('error', () => {});
    child.stderr.on('data', (text) => (said = (said + text).slice(-4000)));
    createInterface(child.stdout).on('line', (line) => child.killed || events.push(JSON.parse(line)));
    const alarm = (why: unknown) => events.push({ type: 'alarm', client, atMs: Date.now(), message: `${why} ${said}` });
    return child.on('error', alarm).on('close', (code) => child.killed || alarm(`exit code ${code}`));
  });
  return {
    events,
    names: parts.flatMap(([, names]) => names),
    tell: (line: string) => children.forEach(({ stdin }) => stdin.write(`${line}\n`)),
    stop: () => children.forEach((child) => child.kill('SIGKILL')),
  };
}
