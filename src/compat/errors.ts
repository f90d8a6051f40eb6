import { messageOf } from '../system/errors.ts';

const MAX_PROBLEM_LENGTH = 1000;

export interface Failure {
  type?: string;
  cause?: Failure;
  errors?: Failure[];
  groups?: { error: Failure }[];
}

/** The name of the Kafka error with which a call fails, wherever kafkajs has wrapped it. */
export async function errorOf(call: Promise<unknown>): Promise<string> {
  return call.then(
    () => 'NONE',
    (error: Failure & Error) => {
      const name = nameOf(error);
      if (!name) throw error;
      return name;
    },
  );
}

export function nameOf(error: Failure | undefined): string | undefined {
  return error && (error.type ?? nameOf(error.cause ?? error.errors?.[0] ?? error.groups?.[0]?.error));
}

/** What went wrong, the Kafka error behind that, and the line of the case if the stack shows it. */
export function describeFailure(error: unknown): string {
  const { cause, stack } = error as Error;
  const name = nameOf(error as Failure);
  const line = /compat\/cases\/\w+\.[jt]s:\d+/.exec(stack ?? '')?.[0];
  const message = messageOf(error).trim().slice(0, MAX_PROBLEM_LENGTH);
  const notes = [name ?? messageOf(cause ?? ''), line].filter((note) => note && !message.includes(note)).join(', ');
  return message + (notes && `\n(${notes})`);
}
