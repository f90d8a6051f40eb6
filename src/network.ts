// A broker's two ports. They are apart from the wiring, so that the simulation runs a whole broker without sockets.
import { startAdmin } from './admin/server.ts';
import { Listener } from './gateway/listener.ts';

export interface Network {
  bind(host: string, port: number): Promise<Pick<Listener, 'port' | 'serve' | 'stop'>>;
  startAdmin: typeof startAdmin;
}

export const systemNetwork: Network = { bind: (host, port) => Listener.bind(host, port), startAdmin };
