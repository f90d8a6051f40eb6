import type { Services } from '../../gateway/handler.ts';
import { errorName } from '../../protocol/errors.ts';
import { by, histogram, metric, type Metric } from './metric.ts';

export function requestMetrics({ traffic, handlers, log }: Pick<Services, 'traffic' | 'handlers' | 'log'>): Metric[] {
  const used = handlers.flatMap(({ api: { key, name } }) => {
    const api = traffic.apis[key];
    return api ? [{ name, ...api }] : [];
  });
  const counts = used.map(({ name, times }) => [name, times.count] as const);
  const times = used.map(({ name, times }) => [name, times] as const);
  const errors = used.flatMap(({ name, errors }) =>
    Array.from(errors, ([code, count]) => [{ api: name, error: errorName(code) }, count] as const),
  );
  return [
    metric('produced_bytes_total', log.appender.producedBytes, "Producers' batches taken in, as they were sent."),
    metric('produced_records_total', log.appender.producedRecords, 'The records in them.'),
    metric('fetched_bytes_total', traffic.fetchedBytes, 'Batches served to consumers.'),
    metric('fetched_records_total', traffic.fetchedRecords, 'The offsets that they span, with markers and gaps.'),
    metric('requests_total', by('api', counts), 'Kafka requests. An API shows from its first on.'),
    metric('request_errors_total', errors, 'Replies that hold an error, by the first. Many are routine.'),
    histogram('request_seconds', by('api', times), 'From arrival to reply, with the wait of a Fetch or a JoinGroup.'),
  ];
}
