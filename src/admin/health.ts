// What /live and /ready answer.

const REASONS = {
  starting: 'The broker is starting. Its log says what it does.',
  joining: 'This gateway was fenced, and is joining the cluster again.',
  'cut-off': 'This gateway has not reached the catalog for a lease, and turns clients away.',
  draining: 'This gateway is drained. "varve drain --undo" gives it its share again.',
  stopping: 'The broker is stopping.',
  failed: 'The broker has failed, and acknowledges nothing more. Its log says why.',
};

export type Reason = keyof typeof REASONS;
export type Hindrance = () => Reason | undefined;

export interface Probe {
  status: number;
  body: { live?: boolean; ready?: boolean; reason?: Reason; message?: string };
}

export const PROBES = {
  '/live': 'Whether the process should be left running. Only a failure that needs a restart makes it 503.',
  '/ready': 'Whether clients should be sent here. An archive that is away or a full disk does not change it.',
};

/** An archive or a disk that refuses writes is no reason: reads and groups go on, and all brokers share the archive. */
export class Health {
  #hindrance: Hindrance = () => 'starting';
  #ending: 'stopping' | 'failed' | undefined;

  get reason(): Reason | undefined {
    return this.#ending ?? this.#hindrance();
  }

  get message(): string {
    return REASONS[this.reason ?? 'starting'];
  }

  /** From now on it is ready whenever `hindrance` gives no reason. */
  follow(hindrance: Hindrance = () => undefined): void {
    this.#hindrance = hindrance;
  }

  end(ending: 'stopping' | 'failed'): void {
    if (this.#ending !== 'failed') this.#ending = ending;
  }

  probe(path: keyof typeof PROBES): Probe {
    const { reason, message } = this;
    const isWell = path === '/live' ? reason !== 'failed' : reason === undefined;
    return { status: isWell ? 200 : 503, body: { [path.slice(1)]: isWell, ...(!isWell && { reason, message }) } };
  }
}
