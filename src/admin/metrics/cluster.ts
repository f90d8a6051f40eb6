import type { SlotPlacement } from '../../cluster/slot-placement.ts';
import type { Tally } from '../../system/tally.ts';
import { countsBy, metric, type Metric } from './metric.ts';

const STATES = ['serving', 'draining', 'leaving', 'fenced'];

/** From this gateway's own view, so it needs no catalog. */
export function clusterMetrics(placement: SlotPlacement, { rejoinCount }: Tally): Metric[] {
  const { view, epoch, state, ownSlots, isCutOff } = placement;
  const living = new Set(view.gateways.filter((each) => each.state !== 'fenced').map((each) => each.epoch));
  const states = view.gateways.map((each) => each.state);
  const leaderless = view.slots.filter(({ owner }) => !living.has(owner));
  return [
    metric('cluster_gateways', countsBy('state', STATES, states), "A cluster's gateways, as this one sees them."),
    metric('cluster_slots_leaderless', leaderless.length, 'Slots that no gateway serves.'),
    metric('gateway_state', countsBy('state', STATES, [state]), "1 for this gateway's state."),
    metric('gateway_slots', ownSlots.length, 'The slots that it holds.'),
    metric('gateway_steward', view.steward === epoch, '1 if it is the steward.'),
    metric('gateway_stranded', view.stranded.includes(epoch), '1 if it has lost the archive or its disk.'),
    metric('gateway_cut_off', isCutOff, '1 if it has not reached the catalog for a lease.'),
    metric('gateway_rejoins_total', rejoinCount, 'Times that it was fenced, and had to join again.'),
  ];
}
