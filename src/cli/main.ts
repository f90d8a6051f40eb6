#!/usr/bin/env node
import { debuglog, inspect } from 'node:util';
import { CommanderError } from 'commander';
import { messageOf, systemCode, VarveError } from '../system/errors.ts';
import { note } from './output.ts';
import { createProgram } from './program.ts';

// Writers learn of a failed write from their callbacks.
process.stdout.on('error', () => undefined);
process.stderr.on('error', () => undefined);

function explain(error: unknown): string {
  if (error instanceof VarveError || (error instanceof Error && 'syscall' in error)) return error.message;
  // A broker's crash may not happen again on request, so its trace is always kept.
  if (process.argv[2] === 'serve' || debuglog('varve').enabled) return inspect(error);
  return `Varve has a fault: ${messageOf(error)}. To report it, run the command again with NODE_DEBUG=varve.`;
}

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode;
  // Whoever read the output, such as `head`, has all that it wants.
  if (systemCode(error) === 'EPIPE') return 0;
  note(`varve: ${explain(error)}`);
  return 1;
}

const exitCode = await createProgram()
  .parseAsync()
  .then(() => 0, report);
// A broker that has failed may leave threads and sockets behind, so wait only for the output.
process.stdout.write('', () => process.stderr.write('', () => process.exit(exitCode)));
