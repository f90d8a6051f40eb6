import { VarveError } from '../system/errors.ts';
import type { Input, Route } from './route.ts';

export const NEEDS_JSON = 'Send a JSON object, such as {}, with the header Content-Type: application/json.';

function parse(schema: Route['body'], value: unknown): unknown {
  if (!schema) return undefined;
  if (value === undefined) throw new VarveError('usage', NEEDS_JSON);
  const { success, data, error } = schema.safeParse(value);
  if (success) return data;
  const faults = error.issues.map(({ path, message }) => [...path, message].join(': '));
  throw new VarveError('usage', `The request is not valid: ${faults.join('; ')}.`);
}

/** Checks what a request holds against its route's schemas. */
export function inputOf({ params, query, body }: Route, request: Partial<Input>): Input {
  return { params: parse(params, request.params), query: parse(query, request.query), body: parse(body, request.body) };
}
