import type { VerifyEvent, VerifyParts, VerifyRequest } from './events.ts';

/** For a broker, which loads the rest only when it is asked to verify. */
export function verifier(parts: VerifyParts): (request: VerifyRequest) => AsyncGenerator<VerifyEvent> {
  return async function* (request) {
    yield* (await import('./verify.ts')).verify(parts, request);
  };
}
