// Checks an archive and the local segments against a catalog, which may be in use meanwhile.
import type { Catalog } from '../../catalog/catalog.ts';
import type { GapCursor } from '../../catalog/queries/verify.ts';
import { plainFault, type Fault, type Finding, type Totals } from './events.ts';
import type { VerifyEvent, VerifyParts, VerifyRequest } from './events.ts';
import { checkManifests } from './manifests.ts';
import { checkSegments } from './segments.ts';

/** Keeps each query short, since seals wait behind it. */
const ROWS_PER_PAGE = 5000;

async function* checkGaps(catalog: Catalog): AsyncGenerator<Fault | undefined> {
  for (const table of ['extents', 'partitions'] as const) {
    for (let after: GapCursor | undefined = { topicId: '', partition: 0, endOffset: 0 }; after;) {
      const page: Awaited<ReturnType<Catalog['gapsBefore']>> = await catalog.gapsBefore(table, after, ROWS_PER_PAGE);
      for (const gap of page.gaps) {
        yield plainFault('gap', `${gap.topic}-${gap.partition}`, 'No segment holds some of its offsets.', [gap]);
      }
      after = page.next;
      yield;
    }
  }
}

/** `known` are the caller's own findings. The last event is a summary. What is sealed after the call is left out. */
export async function* verify(
  parts: VerifyParts,
  request: VerifyRequest,
  known: Fault[] = [],
): AsyncGenerator<VerifyEvent> {
  const { catalog, store, refresh } = parts;
  const totals: Totals = { segments: 0, sizeBytes: 0, manifests: 0, faults: 0, unknownObjects: 0 };
  await store.check();
  const [{ nextSegmentId }, { count }] = await Promise.all([catalog.brokerState(), catalog.countLiveSegments()]);

  async function* findings(): AsyncGenerator<Finding | undefined> {
    yield* known;
    // A catalog that follows the archive was made by reading these.
    if (refresh) totals.manifests = (await catalog.neededManifests(0, Number.MAX_SAFE_INTEGER)).length;
    else yield* checkManifests(parts, totals);
    yield* checkGaps(catalog);
    yield* checkSegments(parts, { ...request, beforeId: request.beforeId ?? nextSegmentId }, totals);
  }

  for await (const finding of findings()) {
    if (finding) totals[finding.type === 'fault' ? 'faults' : 'unknownObjects']++;
    yield finding ?? { type: 'progress', totalSegments: count, ...totals };
  }
  yield { type: 'summary', deep: request.deep === true, ...totals };
}
