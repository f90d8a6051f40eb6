// Calls the admin port. Paths are relative, so the console also works under a prefix of a proxy.
import { currentTicket } from './ticket.ts';

export type Query = Record<string, string | number | boolean | undefined>;

/** `kind` is the API's, or `away` if the broker gave no answer. */
export class Failure extends Error {
  readonly kind: string;

  constructor(kind: string, message: string) {
    super(message);
    this.kind = kind;
  }
}

/** Raised on `window` when the broker no longer accepts this tab. */
export const SIGNED_OUT = 'varve-signed-out';
/** A broker that hangs must look like one that is away. A POST has no limit, since an offload may take an hour. */
const READ_LIMIT_MS = 60_000;
const AWAY = 'Check that it is running, and that this machine can reach its admin port.';

export function withQuery(path: string, query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== '');
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)])).toString();
  return text ? `${path}?${text}` : path;
}

export interface Call {
  body?: object;
  signal?: AbortSignal;
  authorization?: string;
}

async function send<Reply>(path: string, options: Call, read: (response: Response) => Promise<Reply>): Promise<Reply> {
  const { body, signal, authorization = currentTicket() } = options;
  const headers = new Headers({ 'x-requested-with': 'console' });
  if (authorization) headers.set('authorization', authorization);
  if (body) headers.set('content-type', 'application/json');
  const signals = [...(signal ? [signal] : []), ...(body ? [] : [AbortSignal.timeout(READ_LIMIT_MS)])];
  let refusal: { error?: string; message?: string } | undefined;
  try {
    const request = { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body) };
    const response = await fetch(path, { ...request, cache: 'no-store', signal: AbortSignal.any(signals) });
    if (response.ok) return await read(response);
    if (response.status === 401) dispatchEvent(new Event(SIGNED_OUT));
    refusal = (await response.json()) as typeof refusal;
  } catch {
    // No answer, or a proxy's page in the place of one.
  }
  throw new Failure(refusal?.error ?? 'away', refusal?.message ?? AWAY);
}

export function call<Reply>(path: string, options: Call = {}): Promise<Reply> {
  return send(path, options, (response) => response.json() as Promise<Reply>);
}

/** A plain link could not carry the ticket. */
export async function download(path: string, fileName: string): Promise<void> {
  const href = URL.createObjectURL(await send(path, {}, (response) => response.blob()));
  Object.assign(document.createElement('a'), { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), READ_LIMIT_MS);
}
