#!/usr/bin/env node
import { inspect } from 'node:util';
import { CommanderError } from 'commander';
import { systemCode, VarveError } from '../system/errors.ts';
import { createProgram } from './program.ts';

// Writers learn of a failed write from their callbacks.
process.stdout.on('error', () => undefined);
process.stderr.on('error', () => undefined);

function report(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode;
  // Whoever read the output, such as `head`, has all that it wants.
  if (systemCode(error) === 'EPIPE') return 0;
  const isExplained = error instanceof VarveError || (error instanceof Error && 'syscall' in error);
  process.stderr.write(`varve: ${isExplained ? error.message : inspect(error)}\n`);
  return 1;
}

const exitCode = await createProgram()
  .parseAsync()
  .then(() => 0, report);
// A broker that has failed may leave threads and sockets behind, so wait only for the output.
process.stdout.write('', () => process.stderr.write('', () => process.exit(exitCode)));
