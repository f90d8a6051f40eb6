import { Socket } from 'node:net';
import test from 'ava';
import { TopicClient } from '../../src/client/topic-client.ts';
import { Metadata } from '../../src/protocol/generated/messages.ts';

test('a connection that closed while idle is replaced before a request is put on it', async (t) => {
  const sockets: Socket[] = [];
  function open() {
    const socket = new Socket();
    sockets.push(socket);
    const call = () => (socket.destroyed ? Promise.reject(new Error('closed')) : Promise.resolve({} as never));
    return { socket, call, close: () => void socket.destroy() };
  }
  const client = new TopicClient('broker:1', 't', 60_000, { open });
  t.teardown(() => client.close());
  const ask = () => client.call(client.anyBroker, Metadata, 4, { topics: [] });
  await ask().then(ask);
  t.is(sockets.length, 1);
  sockets[0]!.destroy();
  await ask();
  t.is(sockets.length, 2);
});
