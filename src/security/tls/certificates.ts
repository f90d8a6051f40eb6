import { constants, X509Certificate } from 'node:crypto';
import { createSecureContext, rootCertificates, type SecureContext, type SecureContextOptions } from 'node:tls';
import type { Logger } from 'pino';
import type { Cancel, Clock } from '../../system/clock.ts';
import { certificatesOf, keyedChainOf, type KeyedChain } from './pem.ts';
import { WatchedFiles, type NamedPath } from './watched-files.ts';

export const LOOK_MS = 1000;

export interface TlsFiles {
  tlsCert?: string;
  tlsKey?: string;
  tlsKeyPasswordFile?: string;
  tlsClientCa?: string;
  tlsPeerCa?: string;
}

interface Parts {
  clock: Clock;
  logger: Logger;
}

type Authorities = WatchedFiles<X509Certificate[]>;

function authorities(flag: string, path: string | undefined): Authorities | undefined {
  return path === undefined ? undefined : new WatchedFiles([[flag, path]], ([file]) => certificatesOf(file!));
}

/** The broker's certificate and the authorities that it trusts, as their files have them now. */
export class Certificates {
  readonly #parts: Parts;
  readonly #keyedChain: WatchedFiles<KeyedChain>;
  readonly #clientCa: Authorities | undefined;
  readonly #peerCa: Authorities | undefined;
  readonly #listeners = new Set<() => void>();
  #context: SecureContext | undefined;
  #peerContext: SecureContext | undefined;
  #looking = Promise.resolve();
  #cancel: Cancel | undefined;

  static async open(files: TlsFiles, parts: Parts): Promise<Certificates> {
    const certificates = new Certificates(files, parts);
    for (const each of certificates.#watched) await each.load();
    certificates.#lookLater();
    return certificates;
  }

  private constructor(files: TlsFiles, parts: Parts) {
    const paths: NamedPath[] = [
      ['--tls-cert', files.tlsCert!],
      ['--tls-key', files.tlsKey!],
    ];
    if (files.tlsKeyPasswordFile) paths.push(['--tls-key-password-file', files.tlsKeyPasswordFile]);
    this.#parts = parts;
    // Clients judge a certificate by real time, whatever clock the broker runs on.
    this.#keyedChain = new WatchedFiles(paths, (read) => keyedChainOf(read, Date.now()));
    this.#clientCa = authorities('--tls-client-ca', files.tlsClientCa);
    this.#peerCa = authorities('--tls-peer-ca', files.tlsPeerCa);
  }

  get own(): X509Certificate {
    return this.#keyedChain.value.chain[0]!;
  }

  /** For a server. Its `ca` is the one for clients. */
  get current(): SecureContextOptions {
    const { chain, key } = this.#keyedChain.value;
    return {
      ...{ cert: chain.join(''), key, minVersion: 'TLSv1.2' },
      ...{ ca: this.#clientCa?.value.map(String) ?? [], allowPartialTrustChain: true },
      // Either would let a client go on with an identity that was checked earlier, or change it.
      secureOptions: constants.SSL_OP_NO_TICKET | constants.SSL_OP_NO_RENEGOTIATION,
    };
  }

  get context(): SecureContext {
    return (this.#context ??= createSecureContext({
      ...this.current,
      honorCipherOrder: true,
      sessionIdContext: 'varve',
    }));
  }

  /** For a connection to another gateway, to which this one shows its own certificate if asked. */
  get peerContext(): SecureContext {
    const trusted = (): string[] => (this.#peerCa?.value ?? this.#issuers()).map(String);
    return (this.#peerContext ??= createSecureContext({ ...this.current, ca: trusted() }));
  }

  /** Returns a function that ends the calls. */
  onChange(listener: () => void): Cancel {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  /** Looks at the files now, and logs what is wrong with them. */
  reload(): Promise<void> {
    return this.#look(true);
  }

  stop(): void {
    this.#cancel?.();
    this.#cancel = undefined;
  }

  get #watched(): WatchedFiles<unknown>[] {
    return [this.#keyedChain, this.#clientCa, this.#peerCa].filter((each) => each !== undefined);
  }

  /** Those that vouch for this gateway's own certificate, as far as they are known here. */
  #issuers(): X509Certificate[] {
    const roots = rootCertificates.map((pem) => new X509Certificate(pem));
    const known = [...this.#keyedChain.value.chain, ...(this.#clientCa?.value ?? []), ...roots];
    const path = new Set([this.own]);
    for (const issued of path) {
      for (const each of known) if (issued.issuer === each.subject && issued.verify(each.publicKey)) path.add(each);
    }
    return [...path].slice(this.own.issuer === this.own.subject ? 0 : 1);
  }

  #lookLater(): void {
    this.#cancel = this.#parts.clock.after(LOOK_MS, () => {
      void this.#look(false).then(() => this.#cancel && this.#lookLater());
    });
  }

  #look(isAsked: boolean): Promise<void> {
    const { logger } = this.#parts;
    const look = async (): Promise<void> => {
      const news = await Promise.all(this.#watched.map((each) => each.reload(logger, isAsked)));
      if (!news.includes(true)) return;
      this.#context = this.#peerContext = undefined;
      for (const listener of this.#listeners) listener();
    };
    this.#looking = this.#looking.then(look).catch((err: unknown) => logger.error({ err }, 'Could not reload TLS'));
    return this.#looking;
  }
}
