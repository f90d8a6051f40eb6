// What a run may make on the broker, and its removal.
import { randomBytes } from 'node:crypto';
import type { Admin } from 'kafkajs';
import { nameOf, type Failure } from './errors.ts';
import { eventually } from './eventually.ts';
import { Connections, type Target } from './target.ts';

/** Outlasts the session of a member that could not leave its group. */
const REMOVAL_MS = 45_000;

/** Draws names that nothing on the broker has. Only names with its random prefix are ever deleted. */
export class Names {
  readonly prefix = `compat-${randomBytes(8).toString('hex')}-`;
  #count = 0;

  draw(kind: 'topic' | 'group'): string {
    // Padded, so that names sort in the order drawn.
    return `${this.prefix}${kind}-${String(this.#count++).padStart(3, '0')}`;
  }

  /** Deletes the topics and groups with the prefix. A lax broker may have taken a name that a case had spoilt. */
  async remove(target: Target, timeoutMs = REMOVAL_MS): Promise<void> {
    if (this.#count === 0) return;
    const connections = new Connections(target);
    const signal = AbortSignal.timeout(timeoutMs);
    const timer = setTimeout(() => connections.cut(), timeoutMs);
    let failure: unknown;
    const attempt = async (): Promise<boolean | 'refused'> => {
      // A fresh client, because kafkajs keeps asking about every topic that it has seen, deleted or not.
      const admin = connections.kafka({ retry: { retries: 0 } }).admin();
      try {
        await admin.connect();
        const outcomes = await Promise.allSettled([this.#removeGroups(admin), this.#removeTopics(admin)]);
        for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
        return true;
      } catch (error) {
        if (!signal.aborted || !failure) failure = error;
        // Waiting does not bring a permission.
        return /AUTHORIZATION_FAILED|DELETION_DISABLED/.test(nameOf(error as Failure) ?? '') ? 'refused' : false;
      } finally {
        await admin.disconnect();
      }
    };
    try {
      if ((await eventually('the removal', attempt, signal).catch(() => false)) !== true) throw failure;
    } finally {
      clearTimeout(timer);
      connections.cut();
    }
  }

  async #removeGroups(admin: Admin): Promise<void> {
    const own = (await admin.listGroups()).groups
      .map(({ groupId }) => groupId)
      .filter((id) => id.startsWith(this.prefix));
    if (own.length > 0) await admin.deleteGroups(own);
  }

  async #removeTopics(admin: Admin): Promise<void> {
    const topics = (await admin.listTopics()).filter((topic) => topic.startsWith(this.prefix));
    if (topics.length > 0) await admin.deleteTopics({ topics });
  }
}
