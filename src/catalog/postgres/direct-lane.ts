import pLimit from 'p-limit';
import type { Catalog } from '../catalog.ts';
import { bindEach, type Work } from '../group-commit.ts';
import { ConnectionLost } from './explain.ts';
import type { Link } from './link.ts';
import type { Session } from './session.ts';

/** Runs each call as it is, in order. Its time counts from when it was made, which also bounds the queue. */
export function directLane(link: Link, timeoutMs: number): Catalog {
  const inTurn = pLimit(1);

  function run(work: Work): Promise<unknown> {
    let session: Session | undefined;
    let late: ConnectionLost | undefined;
    let isDone = false;
    return new Promise((resolve, reject) => {
      function expire(): void {
        if (isDone) return;
        reject((late = new ConnectionLost(`it gave no answer within ${timeoutMs} ms`)));
        session?.drop(late);
      }
      // If it was this process that stood still, the answer is waiting to be read.
      const timer = setTimeout(() => setImmediate(expire), timeoutMs);
      inTurn(async () => {
        try {
          const open = late ? undefined : await link.session();
          if (!open || late) return;
          link.label((session = open));
          return await work(open.db);
        } finally {
          isDone = true;
          clearTimeout(timer);
        }
      }).then(resolve, reject);
    }).catch((error) => {
      throw link.explain(error);
    });
  }

  async function close(): Promise<void> {
    // Whatever becomes of it, it ends after the calls before it.
    if (inTurn.activeCount + inTurn.pendingCount > 0) await run(() => Promise.resolve()).catch(() => {});
    await link.close();
  }

  return bindEach(run, { ...link.controls, close });
}
