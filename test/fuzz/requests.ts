// Requests through the real handlers. Afterwards the broker is read back, restarted, and restored from its archive.
import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { converse, type Sasl } from '../../src/client/sasl.ts';
import { readResponse } from '../../src/protocol/frames.ts';
import * as api from '../../src/protocol/generated/messages.ts';
import { Reader } from '../../src/protocol/reader.ts';
import { restoreDataDir } from '../../src/restore.ts';
import { Dice } from '../simulation/world/dice.ts';
import { FakeClock } from '../support/fake-clock.ts';
import { audit } from './audit.ts';
import { NOW_MS } from './batches.ts';
import { edgeText, mutated } from './mutate.ts';
import { Actor, TOPICS } from './request-values.ts';
import { insist, isExplained, type Run } from './run.ts';
import { ADMINISTRATOR, driven, frameOf, inProcess, openSubject, type Subject } from './subject.ts';

const USER = { username: 'x', password: 'secret' };
/** A request that takes longer is left to wait, as a JoinGroup does, and the next one starts. */
const PATIENCE_MS = 2;
const CLASSIC = [
  api.JoinGroup,
  api.JoinGroup,
  api.SyncGroup,
  api.Heartbeat,
  api.OffsetCommit,
  api.Fetch,
  api.LeaveGroup,
];
const MODERN = [api.ConsumerGroupHeartbeat, api.ConsumerGroupHeartbeat, api.OffsetCommit, api.Fetch, api.Produce];
const TRANSACTION = [
  api.InitProducerId,
  api.AddPartitionsToTxn,
  api.Produce,
  api.Produce,
  api.AddOffsetsToTxn,
  api.TxnOffsetCommit,
  api.EndTxn,
];
/** Half of each actor's requests follow its script, which reaches the states that chance alone would not. */
const SCRIPTS = [CLASSIC, MODERN, TRANSACTION, [...TRANSACTION, ...MODERN, ...CLASSIC]];

class Fuzzer {
  readonly #run: Run;
  readonly #subject: Subject;
  readonly #topicIds: string[] = [];
  readonly #actors: Actor[];
  readonly #steps = SCRIPTS.map(() => 0);
  readonly #waiting = new Map<Promise<unknown>, () => void>();

  constructor(run: Run, subject: Subject) {
    this.#run = run;
    this.#subject = subject;
    this.#actors = SCRIPTS.map((_, index) => new Actor(run.dice, index, this.#topicIds));
  }

  async send(count: number): Promise<void> {
    const { dice } = this.#run;
    for (let done = 0; done < count; done++) {
      if (done % 100 === 0) await this.#makeTopics();
      const kind = dice.below(200);
      await (kind === 0 ? this.#stream() : kind < 5 ? this.#signIn() : this.#request());
      this.#subject.clock.advance(dice.chance(0.002) ? 20_000 : 5);
    }
    for (const close of this.#waiting.values()) close();
  }

  /** Once the broker has stopped, every request must have its end. */
  ended(): Promise<unknown> {
    return driven(this.#subject.clock, 'A request', Promise.all(this.#waiting.keys()));
  }

  async #makeTopics(): Promise<void> {
    const { call } = this.#subject.connect(ADMINISTRATOR);
    await call(api.CreateTopics, 7, {
      topics: TOPICS.map((name) => ({ name, numPartitions: 2, replicationFactor: 1 })),
    });
    const known = await Promise.all(TOPICS.map((name) => this.#subject.services.topics.byName(name)));
    this.#topicIds.splice(0, Infinity, ...known.flatMap((topic) => topic?.id ?? []));
  }

  #frame(actor: Actor): Buffer {
    const { dice } = this.#run;
    const { handlers } = this.#subject.services;
    const index = this.#actors.indexOf(actor);
    const step = dice.chance(0.5) && SCRIPTS[index][this.#steps[index]++ % SCRIPTS[index].length];
    const handler = step ? handlers.find((each) => each.api === step) : dice.oneOf(handlers);
    const [min, max] = handler.versions;
    const version = min + dice.below(max - min + 1);
    const clientId = dice.chance(0.03) ? dice.oneOf([null, edgeText(dice)]) : 'fuzz';
    return frameOf(handler.api, version, actor.request(handler.api, version), clientId);
  }

  #attempt(input: Buffer, close: () => void, work: () => Promise<unknown>): Promise<void> {
    return this.#run.attempt(input, async () => {
      const ended = work().catch((error) => (isExplained(error) || this.#run.find(error, input), false));
      this.#waiting.set(ended, close);
      void ended.then(() => (this.#waiting.delete(ended), close()));
      let timer: NodeJS.Timeout;
      const result = await Promise.race([ended, new Promise((resolve) => (timer = setTimeout(resolve, PATIENCE_MS)))]);
      clearTimeout(timer);
      return result;
    });
  }

  #request(): Promise<void> {
    const { dice } = this.#run;
    const actor = dice.oneOf(this.#actors);
    const valid = this.#frame(actor).subarray(4);
    const input = dice.chance(0.25) ? mutated(dice, valid) : valid;
    const { exchange, close } = this.#subject.connect(
      dice.chance(0.9) ? ADMINISTRATOR : dice.oneOf([USER.username, undefined]),
    );
    return this.#attempt(input, close, async () => {
      const { bytes, api, version } = await exchange(input);
      if (bytes.length > 0) actor.hear(await insist(() => readResponse(new Reader(bytes, 4), api, version) as never));
    });
  }

  /** A real conversation, of which one message is changed. */
  #signIn(): Promise<void> {
    const { dice } = this.#run;
    const mechanism = dice.oneOf(['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const);
    const [version, isLate] = [dice.below(2), mechanism !== 'PLAIN' && dice.chance(0.1)];
    const own = new Dice(dice.below(2 ** 31));
    const { exchange, close, signal } = this.#subject.connect();
    let turn = 0;
    async function say(message: string) {
      const isChanged = turn++ === Number(isLate);
      const authBytes = isChanged ? mutated(own, Buffer.from(message)) : Buffer.from(message);
      const { bytes } = await exchange(
        version === 0 ? authBytes : frameOf(api.SaslAuthenticate, 1, { authBytes }).subarray(4),
      );
      // The client's side would go on to hash a password, which is slow and not under test.
      if (isChanged || signal.aborted || bytes.length === 0) throw new ConversationOver();
      return (version === 0 ? bytes : readResponse(new Reader(bytes, 4), api.SaslAuthenticate, 1).authBytes).toString();
    }
    return this.#attempt(Buffer.from(mechanism), close, async () => {
      await exchange(frameOf(api.SaslHandshake, version, { mechanism }).subarray(4));
      await converse({ mechanism, ...USER } as Sasl, say).catch((error) => {
        if (!(error instanceof ConversationOver)) throw error;
      });
      return !signal.aborted;
    });
  }

  /** Bytes on a real socket, sizes and all. What the connection cannot explain shows in the log. */
  #stream(): Promise<void> {
    const { dice } = this.#run;
    const handshake = frameOf(api.SaslHandshake, dice.below(2), { mechanism: 'SCRAM-SHA-256' });
    const input = mutated(
      dice,
      Buffer.concat([frameOf(api.ApiVersions, 3, {}), handshake, this.#frame(this.#actors[0])]),
    );
    const socket = connect(Number(this.#subject.address.split(':')[1]), '127.0.0.1').on('error', () => {});
    const closed = new Promise((resolve) => socket.end(input).resume().on('close', resolve));
    return this.#attempt(
      input,
      () => socket.destroy(),
      () => closed.then(() => false),
    );
  }
}

class ConversationOver extends Error {}

export async function fuzzRequests(run: Run, count: number): Promise<void> {
  const folder = await mkdtemp(join(tmpdir(), 'varve-fuzz-'));
  const [dataDir, restoredDir] = [join(folder, 'data'), join(folder, 'restored')];
  const archive = pathToFileURL(join(folder, 'archive')).href;
  await mkdir(join(folder, 'archive'));
  const clock = new FakeClock(NOW_MS);
  async function life<Result>(dataDir: string, work: (subject: Subject) => Promise<Result>) {
    const subject = await openSubject(run, clock, { dataDir, archive });
    return work(subject).finally(subject.stop);
  }
  try {
    let fuzzer: Fuzzer;
    await life(dataDir, async (subject) => {
      const { users } = subject.services.security;
      await users.setAdministrator(ADMINISTRATOR, true);
      await users.setPassword(USER.username, USER.password);
      await (fuzzer = new Fuzzer(run, subject)).send(count);
    });
    await fuzzer.ended();
    const ends = await life(dataDir, (subject) => audit(run, subject));
    await driven(clock, 'A restore', restoreDataDir({ ...inProcess, clock }, { dataDir: restoredDir, archive }));
    await life(restoredDir, (subject) => audit(run, subject, ends));
    run.count('restarts and restores');
  } catch (error) {
    run.find(error);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
