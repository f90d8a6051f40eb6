import { ErrorCode, KafkaError } from '../../protocol/errors.ts';

/** Keeps a message that quotes three ids within a string's limit. */
const MAX_QUOTED_LENGTH = 3000;

export function quoted(id: string): string {
  return id.slice(0, MAX_QUOTED_LENGTH);
}

/** For a group that is absent or, if `kind` is given, is not of that kind. */
export function groupNotFound(groupId: string, kind?: 'classic' | 'consumer'): KafkaError {
  const fault = kind ? `is not a ${kind} group` : 'not found';
  return new KafkaError(ErrorCode.GROUP_ID_NOT_FOUND, `Group ${quoted(groupId)} ${fault}.`);
}

/** Thrown by a step that has changed nothing yet, and must run again once the topics that it needs are known. */
export class TopicsPending extends Error {
  /** Resolves to whatever must stay in memory until then. */
  readonly known: () => Promise<unknown>;

  constructor(known: () => Promise<unknown>) {
    super('The topics are not known yet.');
    this.known = known;
  }
}
