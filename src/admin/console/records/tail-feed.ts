// Follows a topic over a WebSocket, and keeps only the newest records.
import type { ShownRecord, SocketGreeting, TailMessage } from '../../records/replies.ts';
import { SIGNED_OUT } from '../lib/api.ts';
import { currentTicket } from '../lib/ticket.ts';

/** The broker cuts each record short, so this bounds the bytes too. */
export const KEPT_RECORDS = 100;
const RETRY_MS = 2000;

export interface TailView {
  state: 'connecting' | 'live' | 'reconnecting' | 'ended';
  /** Newest first. */
  records: ShownRecord[];
  receivedCount: number;
  /** Offsets that the broker passed over, since this page could not keep up. */
  skippedCount: number;
  /** Whether a lost connection may have left records out. */
  hasGap: boolean;
  problem?: string;
}

export const NOTHING_YET: TailView = {
  state: 'connecting',
  records: [],
  receivedCount: 0,
  skippedCount: 0,
  hasGap: false,
};

export class TailFeed {
  view = NOTHING_YET;
  readonly #url: URL;
  #socket?: WebSocket;
  #timer?: number;

  constructor(path: string) {
    this.#url = new URL(path, location.href);
    this.#url.protocol = location.protocol.replace('http', 'ws');
    this.#connect();
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#socket!.onclose = null;
    this.#socket!.close();
  }

  #update(change: Partial<TailView>): void {
    this.view = { ...this.view, ...change };
  }

  #connect(): void {
    const socket = (this.#socket = new WebSocket(this.#url));
    socket.onopen = () => socket.send(JSON.stringify({ authorization: currentTicket() } satisfies SocketGreeting));
    socket.onmessage = ({ data }) => this.#take(JSON.parse(data as string) as TailMessage);
    socket.onclose = () => {
      if (this.view.state === 'ended') return;
      this.#update({ state: 'reconnecting', hasGap: this.view.hasGap || this.view.state === 'live' });
      this.#timer = window.setTimeout(() => this.#connect(), RETRY_MS);
    };
  }

  #take(message: TailMessage): void {
    if (message.type === 'started') return this.#update({ state: 'live', problem: undefined });
    if (message.type === 'end') {
      if (message.error === 'sign-in') dispatchEvent(new Event(SIGNED_OUT));
      return this.#update({ problem: message.message, ...(message.error !== 'unavailable' && { state: 'ended' }) });
    }
    const { records, receivedCount, skippedCount } = this.view;
    this.#update({
      records: [...message.records.toReversed(), ...records].slice(0, KEPT_RECORDS),
      receivedCount: receivedCount + message.records.length,
      skippedCount: message.skipped.reduce((sum, skip) => sum + skip.toOffset - skip.fromOffset, skippedCount),
    });
  }
}
