// Heartbeats. They take no lock and need no transaction, so that no other work can make a gateway look dead.
import type { GatewayReport, Pulse } from '../cluster-rows.ts';
import { readMeta } from '../meta.ts';
import type { Database } from '../schema.ts';

export interface Heard {
  /** Those of the gateways that have not been released. */
  pulses: (Pulse & { stands: boolean })[];
  lastNotice: number;
  nextChange: number;
}

export async function listen(db: Database): Promise<Heard> {
  const rows = db
    .selectFrom('pulses')
    .leftJoin('fences', 'fences.epoch', 'pulses.epoch')
    .select(['pulses.epoch', 'beat', 'seen', 'done', 'horizonMs', 'fences.epoch as fence']);
  const [pulses, lastNotice, nextChange] = await Promise.all([
    rows.execute(),
    readMeta(db, 'lastNotice'),
    readMeta(db, 'nextChange'),
  ]);
  return {
    pulses: pulses.map(({ fence, ...pulse }) => ({ ...pulse, stands: fence !== null })),
    lastNotice,
    nextChange,
  };
}

export async function beat(db: Database, { epoch, ...pulse }: Pulse, report: GatewayReport): Promise<Heard> {
  await db
    .updateTable('pulses')
    .set({ ...pulse, report: JSON.stringify(report) })
    .where('epoch', '=', epoch)
    .execute();
  return listen(db);
}

/** By epoch. A gateway that has only just joined has none. */
export async function gatewayReports(db: Database): Promise<Map<number, GatewayReport>> {
  const rows = await db.selectFrom('pulses').select(['epoch', 'report']).where('report', '!=', '').execute();
  return new Map(rows.map(({ epoch, report }) => [epoch, JSON.parse(report) as GatewayReport]));
}
