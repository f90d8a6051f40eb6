// A broker's ports. They are apart from the wiring, so that the simulation runs a whole broker without sockets.
import { startAdmin } from './admin/server.ts';
import { Listener, type Door } from './gateway/listener.ts';

export interface Network {
  bind(host: string, port: number, door: Door): Promise<Pick<Listener, 'port' | 'serve' | 'stop'>>;
  startAdmin: typeof startAdmin;
}

export const systemNetwork: Network = { bind: (...where) => Listener.bind(...where), startAdmin };
