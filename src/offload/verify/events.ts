// What a verification reports. The admin port and `--json` give each of these as a line.
import type { Catalog } from '../../catalog/catalog.ts';
import type { OffsetRange } from '../../catalog/queries/verify.ts';
import type { ObjectStore, StoredObject } from '../object-store.ts';

export interface Fault {
  type: 'fault';
  /** `object` is a segment in the archive, and `file` a local copy of one. */
  kind: 'object' | 'file' | 'manifest' | 'gap' | 'journal' | 'catalog';
  /** A key, a path or a partition. */
  name: string;
  problem: string;
  segmentId?: number;
  /** The segment's other copy, if that passed the same checks. */
  goodCopy?: string;
  /** What cannot be read from this copy, and what of that cannot be read from any. */
  affected: OffsetRange[];
  unreadable: OffsetRange[];
}

export interface Totals {
  segments: number;
  sizeBytes: number;
  manifests: number;
  faults: number;
  unknownObjects: number;
}

export type Finding = Fault | ({ type: 'unknown' } & StoredObject);

export type VerifyEvent =
  | Finding
  | ({ type: 'progress'; totalSegments: number } & Totals)
  | ({ type: 'summary'; deep: boolean } & Totals)
  | { type: 'moved'; message: string }
  | { type: 'error'; message: string };

export interface VerifyParts {
  catalog: Catalog;
  store: ObjectStore;
  /** The archive's. */
  url: string;
  segmentFolder: string;
  /** Brings a catalog that is not the writer's up to date, before anything is called a fault. */
  refresh?: () => Promise<void>;
}

export interface VerifyRequest {
  /** `local` reads both copies of the segments that have two, and checks only the sizes of the rest. */
  deep?: boolean | 'local';
  /** Leaves out the segments from this id on. */
  beforeId?: number;
}

export function plainFault(kind: Fault['kind'], name: string, problem: string, lost: OffsetRange[] = []): Fault {
  return { type: 'fault', kind, name, problem, affected: lost, unreadable: lost };
}
