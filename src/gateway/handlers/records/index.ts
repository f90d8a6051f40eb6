import type { Handler } from '../../handler.ts';
import { deleteRecords } from './delete-records.ts';
import { fetch } from './fetch.ts';
import { initProducerId } from './init-producer-id.ts';
import { listOffsets } from './list-offsets.ts';
import { offsetForLeaderEpoch } from './offset-for-leader-epoch.ts';
import { produce } from './produce.ts';

export const recordHandlers: readonly Handler[] = [
  produce,
  fetch,
  listOffsets,
  initProducerId,
  offsetForLeaderEpoch,
  deleteRecords,
];
