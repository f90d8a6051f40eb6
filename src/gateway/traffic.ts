import { Histogram } from '../system/histogram.ts';

export class ApiTraffic {
  /** From a request's arrival until its reply is handed to the socket. */
  readonly times = new Histogram();
  /** How many replies had this as their first error code. */
  readonly errors = new Map<number, number>();
}

/** What the Kafka ports have served. */
export class Traffic {
  /** By API key, from an API's first request on. */
  readonly apis: (ApiTraffic | undefined)[] = [];
  fetchedBytes = 0;
  /** Counted in offsets, so with markers and with what compaction has dropped. */
  fetchedRecords = 0;

  countRequest(apiKey: number, durationMs: number, errorCode: number): void {
    const { times, errors } = (this.apis[apiKey] ??= new ApiTraffic());
    times.add(durationMs);
    if (errorCode !== 0) errors.set(errorCode, (errors.get(errorCode) ?? 0) + 1);
  }
}
