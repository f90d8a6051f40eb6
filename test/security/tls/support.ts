import type { ExecutionContext } from 'ava';
import type { Ports } from '../../../src/broker.ts';
import type { Services } from '../../../src/gateway/handler.ts';
import { systemNetwork, type Network } from '../../../src/wiring/network.ts';
import type { BrokerOptionsInput } from '../../../src/options.ts';
import { ApiVersions } from '../../../src/protocol/generated/messages.ts';
import { startTestBroker, temporaryFolder } from '../../support/broker.ts';
import { der, testAuthority, type Subject } from '../../support/certificates.ts';

/** Real ports, and a look at the services and at the principal of each client id that asks for ApiVersions. */
export function watchedNetwork() {
  const seen = { principals: new Map<string, string>(), services: undefined as Services };
  const network: Network = {
    ...systemNetwork,
    async bind(...where) {
      const listener = await systemNetwork.bind(...where);
      function serve(services: Services) {
        const handlers = services.handlers.map((handler) => {
          const handle: typeof handler.handle = (request, own, call) => {
            seen.principals.set(call.clientId, call.session.principal);
            return handler.handle(request, own, call);
          };
          return handler.api === ApiVersions ? { ...handler, handle } : handler;
        });
        listener.serve((seen.services = { ...services, handlers }));
      }
      return { port: listener.port, serve, stop: () => listener.stop() };
    },
  };
  return { network, seen };
}

/** A broker with TLS on its main listener. With `clientCerts` it trusts the authority's clients. */
export async function startTlsBroker(
  t: ExecutionContext,
  options: BrokerOptionsInput = {},
  ports: Partial<Ports> = {},
) {
  const folder = await temporaryFolder(t);
  const pki = await testAuthority(folder);
  const { network, seen } = watchedNetwork();
  const tlsClientCa = options.clientCerts && pki.caFile;
  const all = { protocol: 'ssl' as const, ...pki.files, tlsClientCa, ...options };
  const broker = await startTestBroker(t, all, { network, ...ports });
  let count = 0;

  /** Whom the broker takes that client for, or `refused`. */
  async function whoIs(tls: object | undefined, listener?: string) {
    const clientId = `client-${count++}`;
    const asking = broker.connect(clientId, { tls }, listener).then((wire) => wire.call(ApiVersions, 0, {}));
    return asking.then(
      () => seen.principals.get(clientId),
      () => 'refused',
    );
  }
  const logged = (pattern: RegExp) => broker.logs.filter(({ msg }) => pattern.test(msg)).length;
  return { ...broker, ...pki, folder, seen, whoIs, logged };
}

/** With their spelling in Kafka. */
export const SUBJECTS: [Subject, string][] = [
  [
    [{ C: der(19, 'NO') }, { ST: 'Oslo' }, { L: 'Oslo' }, { O: 'Lake' }, { OU: 'Silt' }, { CN: 'Al Lee' }],
    'CN=Al Lee,OU=Silt,O=Lake,L=Oslo,ST=Oslo,C=NO',
  ],
  [[{ DC: der(22, 'org') }, { STREET: '1 Way' }, { UID: 'al', CN: 'Al' }], 'CN=Al+UID=al,STREET=1 Way,DC=org'],
  [
    [{ CN: 'al' }, { email: der(22, 'a@b') }, { serial: der(19, '7') }],
    '2.5.4.5=#130137,1.2.840.113549.1.9.1=#1603614062,CN=al',
  ],
  [[{ CN: 'al,O=Lake' }], 'CN=al\\,O\\=Lake'],
  [[{ O: 'Lake' }, { CN: 'al\\' }], 'CN=al\\\\,O=Lake'],
  [[{ CN: '#a+"b";<c>#' }], 'CN=\\#a\\+\\"b\\"\\;\\<c\\>\\#'],
  [[{ CN: '  a b \r' }], 'CN=\\ \\ a b\\ \\\r'],
  [[{ CN: '  ' }], 'CN=\\ \\ '],
  [[{ CN: 'al\0x' }], 'CN=al\\00x'],
  [[{ CN: 'Åse 湖 🌊' }], 'CN=Åse 湖 🌊'],
  [[{ CN: der(20, 'al') }], 'CN=al'],
  [[{ CN: der(28, Buffer.from('00000061', 'hex')) }], 'CN=#1c0400000061'],
  [[{ CN: 'ANONYMOUS' }], 'CN=ANONYMOUS'],
];
