// What comes before a term: the archive must be the cluster's, and the address must be this gateway's alone.
import type { Catalog } from '../catalog/catalog.ts';
import { clashWith } from '../catalog/endpoints.ts';
import type { Joined } from '../catalog/queries/gateway.ts';
import type { StoredArchive } from '../catalog/rows.ts';
import type { ArchiveGuard } from '../offload/archive-guard.ts';
import { chooseArchive, firstAnswer, type ArchiveChoice, type ChosenArchive } from '../offload/archive-location.ts';
import { normalizeArchiveUrl } from '../offload/stores/open-store.ts';
import type { Node } from '../storage/placement.ts';
import { formatAddress } from '../system/address.ts';
import { sleep, type Clock } from '../system/clock.ts';
import { isFailure, VarveError } from '../system/errors.ts';
import { BEATS_PER_LEASE, SilenceWatch } from './heartbeat.ts';
import { fence } from './takeover.ts';

const FIRST_MANIFEST_MS = 10_000;

interface Parts {
  catalog: Catalog;
  clock: Clock;
}

/** What a process remembers from one term to the next. */
export interface PastTerm {
  epoch: number;
  nodeId: number;
  /** It could not seal, so its next term must not be given slots before it can. */
  isStranded?: boolean;
}

function otherArchive(known: StoredArchive, given: string): VarveError {
  const theirs = `${known.url}${known.endpoint ? ` at ${known.endpoint}` : ''}`;
  return new VarveError('usage', `This cluster's archive is ${theirs}, not ${given}. Give every gateway the same.`);
}

export function chooseClusterArchive(choice: ArchiveChoice, known: StoredArchive | null): ChosenArchive {
  if (known && choice.archive !== undefined && normalizeArchiveUrl(choice.archive) !== known.url) {
    throw otherArchive(known, choice.archive);
  }
  const chosen = chooseArchive(choice, known);
  if (chosen.stored.url !== null) return chosen;
  throw new VarveError('usage', 'The gateways of a cluster share one archive. Add --archive s3://BUCKET/PREFIX.');
}

/** Another endpoint may be another way to the same bucket. The cluster's newest manifest shows whether it is. */
export async function checkClusterArchive(
  { catalog, clock, guard }: Parts & { guard: ArchiveGuard },
  chosen: ChosenArchive,
  before: StoredArchive | null,
): Promise<void> {
  if (before?.endpoint === chosen.stored.endpoint) return;
  if (!before) await firstAnswer(guard.check(), chosen, clock);
  const known = await catalog.adoptClusterArchive(chosen.stored);
  if (known.url !== chosen.url) throw otherArchive(known, chosen.description);
  if (known.endpoint === chosen.stored.endpoint) return;
  for (const deadlineMs = clock.now() + FIRST_MANIFEST_MS; !(await catalog.archiveProgress()).newest;) {
    if (clock.now() >= deadlineMs) throw otherArchive(known, chosen.description);
    await sleep(clock, FIRST_MANIFEST_MS / 100);
  }
  await firstAnswer(guard.check(), chosen, clock).catch((error: unknown) => {
    throw isFailure(error, 'missing') || guard.isOusted ? otherArchive(known, chosen.description) : error;
  });
}

/** A term that stands in the way is over if it stays silent for a lease. */
async function outwait({ catalog, clock }: Parts, epoch: number, refusal: VarveError, leaseMs: number): Promise<void> {
  const watch = new SilenceWatch(leaseMs);
  for (let firstBeat: number | undefined; ; await sleep(clock, leaseMs / BEATS_PER_LEASE)) {
    const heard = await catalog.listen();
    const pulse = heard.pulses.find((each) => each.epoch === epoch);
    if (!pulse?.stands) return;
    // One more may have been on its way when the last run ended.
    if (pulse.beat > (firstBeat ??= pulse.beat) + 1) throw refusal;
    if (watch.look(heard, clock.now()).includes(pulse)) await fence(catalog, epoch, pulse.beat);
  }
}

export async function join(parts: Parts, address: Omit<Node, 'id'>, leaseMs: number, past?: PastTerm): Promise<Joined> {
  const { catalog } = parts;
  if (past) await fence(catalog, past.epoch);
  const { gateways } = await catalog.clusterView();
  const twin = gateways.findLast(({ host, port }) => host === address.host && port === address.port);
  const taken = `Another gateway of this cluster is running at ${formatAddress(address.host, address.port)}.`;
  const cure = 'Give each gateway an address of its own with --advertise or --port.';
  if (twin) await outwait(parts, twin.epoch, new VarveError('usage', `${taken} ${cure}`), leaseMs);
  for (const row of gateways) {
    const clash = clashWith(row, address);
    if (clash) await outwait(parts, row.epoch, clash, leaseMs);
  }
  return catalog.joinCluster(address, past?.nodeId ?? twin?.nodeId, parts.clock.now(), past?.isStranded);
}
