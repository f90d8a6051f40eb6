// A broker's ports. They are passed in, so that the simulation runs a whole broker without sockets.
import { AdminPort, type PortOptions } from '../admin/port.ts';
import { startAdmin } from '../admin/server.ts';
import { Listener, type Door } from '../gateway/listener.ts';

export interface Network {
  bind(host: string, port: number, door: Door): Promise<Pick<Listener, 'port' | 'serve' | 'stop'>>;
  /** A broker without sockets has no probes to answer. */
  openAdminPort?(options: PortOptions): Promise<AdminPort>;
  startAdmin: typeof startAdmin;
}

export const systemNetwork: Network = {
  bind: (...where) => Listener.bind(...where),
  openAdminPort: (options) => AdminPort.open(options),
  startAdmin,
};
