import { deepEqual } from 'node:assert/strict';

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null;
}

function trimmed(actual: unknown, expected: unknown): unknown {
  if (!isObject(actual) || !isObject(expected)) return actual;
  if (Array.isArray(actual)) return actual.map((item, index) => trimmed(item, expected[index]));
  return Object.fromEntries(Object.entries(expected).map(([key, value]) => [key, trimmed(actual[key], value)]));
}

/** As `deepEqual`, but objects may have further fields. Node 20 has no such assertion. */
export function like(actual: unknown, expected: object): void {
  deepEqual(trimmed(actual, expected), expected);
}
