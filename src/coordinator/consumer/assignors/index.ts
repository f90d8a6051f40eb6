import type { Assignor } from './pools.ts';
import { assignRanges } from './range.ts';
import { assignUniformly } from './uniform.ts';

/** The first is the default, and wins a tied vote. */
export const ASSIGNORS: ReadonlyMap<string, Assignor> = new Map([
  ['uniform', assignUniformly],
  ['range', assignRanges],
]);
