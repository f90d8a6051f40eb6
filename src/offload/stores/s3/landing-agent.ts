import type { S3Client } from '@aws-sdk/client-s3';
import type { Agent, ClientRequest, ClientRequestArgs } from 'node:http';
import type { OnReadOpts, Socket } from 'node:net';
import { Receiver, type Landing } from './landing.ts';

/** Under this key, a command's input may carry a `Landing`. */
export const LANDING = Symbol('landing');
/** The SDK draws one for each request. It is all that an agent can know a request by. */
const ID_HEADER = 'amz-sdk-invocation-id';

/** What Node documents of an agent, and its types leave out. */
interface Connecting {
  createConnection(options: ClientRequestArgs & { onread?: OnReadOpts }, callback: unknown): Socket;
  reuseSocket(socket: Socket, request: ClientRequest): void;
}

/** Makes a client's agents honour `LANDING`. They must have no limit on sockets, so that none passes between requests. */
export function allowLandings(client: S3Client, agents: Agent[]): void {
  const landings = new Map<unknown, Landing>();
  const receivers = new WeakMap<Socket, Receiver>();
  client.middlewareStack.add(
    (next) => (args) => {
      const landing = (args.input as { [LANDING]?: Landing })[LANDING];
      const id = (args.request as { headers: Record<string, string | undefined> }).headers[ID_HEADER];
      if (landing && id) landings.set(id, landing);
      return next(args).finally(() => landings.delete(id));
    },
    { step: 'deserialize' },
  );
  for (const agent of agents as (Agent & Connecting)[]) {
    const usual = Object.getPrototypeOf(agent) as Connecting;
    const own: Connecting = {
      createConnection(options, callback) {
        const receiver = new Receiver();
        receiver.expect(landings.get((options.headers as Record<string, string>)[ID_HEADER]));
        const onread: OnReadOpts = {
          buffer: () => receiver.space(),
          callback: (size) => receiver.receive(size, socket),
        };
        const socket = usual.createConnection.call(agent, { ...options, onread }, callback);
        receivers.set(socket, receiver);
        return socket;
      },
      reuseSocket(socket, request) {
        receivers.get(socket)!.expect(landings.get(request.getHeader(ID_HEADER)));
        usual.reuseSocket.call(agent, socket, request);
      },
    };
    Object.assign(agent, own);
  }
}
