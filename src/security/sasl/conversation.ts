import { ErrorCode, KafkaError } from '../../protocol/errors.ts';
import type { Identity } from '../identity.ts';
import type { SignIn } from '../sign-in.ts';
import type { Mechanism, Step } from './mechanisms.ts';

/** The connection that signs in. */
export interface Line {
  readonly session: { readonly host: string; principal: string | undefined; expiresAtMs: number | undefined };
  readonly signal: AbortSignal;
  hangUp(): void;
}

export interface Answer {
  authBytes: Buffer;
  /** 0 until the client has signed in, and for a session without an end. */
  sessionLifetimeMs: number;
}

function failed(why: string): KafkaError {
  return new KafkaError(ErrorCode.SASL_AUTHENTICATION_FAILED, `Authentication failed: ${why}`);
}

/** All the sign-ins of one connection: the first, and those that renew its session (KIP-368). */
export class Conversation {
  /** Whether the next message comes without Kafka's headers, as it does after SaslHandshake version 0. */
  isBare = false;
  readonly #signIn: SignIn;
  #name: string | undefined;
  #next: Mechanism | undefined;
  #hasRefused = false;

  constructor(signIn: SignIn) {
    this.#signIn = signIn;
  }

  get isUnderWay(): boolean {
    return this.#next !== undefined;
  }

  /** Throws a KafkaError, after which the connection must close. */
  begin(name: string, isBare: boolean, { session }: Line): void {
    if (this.isUnderWay) throw new KafkaError(ErrorCode.ILLEGAL_SASL_STATE);
    const start = this.#signIn.mechanisms.get(name);
    if (!start) throw new KafkaError(ErrorCode.UNSUPPORTED_SASL_MECHANISM);
    // Only SaslAuthenticate has room for a message.
    const isSwitch = (this.#name ??= name) !== name;
    this.#next = isSwitch ? () => Promise.reject(failed('A session cannot change its mechanism')) : start(session.host);
    this.isBare = isBare;
  }

  /** Throws a KafkaError, after which the connection must close. */
  async hear(message: Buffer, line: Line): Promise<Answer> {
    let answer: Answer | undefined;
    if (!this.#hasRefused) {
      await this.#signIn.attempt(this.#name!, line.session.host, async () => {
        const step = await this.#next!(message);
        answer = { authBytes: Buffer.from(step.reply), sessionLifetimeMs: this.#take(step, line) };
        if ('refused' in step) throw step.refused;
      });
    }
    if (answer) return answer;
    // For a token, the status of RFC 7628, which clients look for in the message.
    throw failed(this.#name === 'OAUTHBEARER' ? 'invalid_token' : 'Invalid username or password');
  }

  /** Returns the session's lifetime. */
  #take(step: Step, line: Line): number {
    if ('identity' in step) return this.#admit(step.identity, line);
    if ('next' in step) this.#next = step.next;
    else this.#hasRefused = true;
    return 0;
  }

  #admit(identity: Identity, line: Line): number {
    const { session } = line;
    if (session.principal === undefined) {
      if (identity.verifier) this.#signIn.watch(identity.name, line.signal, () => line.hangUp());
    } else if (session.principal !== identity.principal) throw failed('A session cannot change its user');
    const { lifetimeMs, expiresAtMs } = this.#signIn.termOf(identity);
    session.principal = identity.principal;
    session.expiresAtMs = expiresAtMs;
    this.#next = undefined;
    this.isBare = false;
    return lifetimeMs;
  }
}
