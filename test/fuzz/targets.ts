import { fuzzBatches } from './batches.ts';
import { fuzzJournals } from './journals.ts';
import { fuzzManifests } from './manifests.ts';
import { fuzzRequests } from './requests.ts';
import { Run } from './run.ts';
import { fuzzSegments } from './segments.ts';

/** Each with its share of a run's inputs. */
export const TARGETS = {
  requests: { fuzz: fuzzRequests, share: 0.12 },
  batches: { fuzz: fuzzBatches, share: 0.73 },
  segments: { fuzz: fuzzSegments, share: 0.1 },
  journals: { fuzz: fuzzJournals, share: 0.035 },
  manifests: { fuzz: fuzzManifests, share: 0.015 },
};

export async function runTarget(name: string, seed: number, count: number): Promise<Run> {
  const run = new Run(seed);
  await TARGETS[name].fuzz(run, count);
  return run;
}
