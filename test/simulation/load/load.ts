import type { Site } from '../story/site.ts';
import { Clients } from './client.ts';
import { consume } from './consumers.ts';
import { commitOffsets } from './offsets.ts';
import { Operator } from './operator.ts';
import { produce, Producer } from './producers.ts';
import { Transactor } from './transactions.ts';

/** Starts a mix of clients, which run until the site ends. Returns what stops them sooner, and waits for them. */
export function startLoad(site: Site, maxValueBytes: number): () => Promise<unknown> {
  const { world } = site;
  const clients = new Clients(site);
  const producer = () => new Producer(clients, maxValueBytes);
  const optional = [
    () => produce(clients, producer(), true),
    () => new Transactor(clients, producer(), 'first').run(),
    () => new Transactor(clients, producer(), 'second').run(),
    () => commitOffsets(clients, 'group'),
  ];
  const running = [
    new Operator(clients).run(),
    produce(clients, producer(), false),
    consume(clients),
    ...optional.filter(() => world.dice.chance(0.6)).map((start) => start()),
  ].map((work) => world.spawn(work));
  return () => {
    clients.isStopping = true;
    return Promise.all(running);
  };
}
