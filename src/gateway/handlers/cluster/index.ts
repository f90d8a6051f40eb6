import type { Handler } from '../../handler.ts';
import { createAcls, deleteAcls, describeAcls } from './acls.ts';
import { apiVersions } from './api-versions.ts';
import { describeCluster } from './describe-cluster.ts';
import { describeLogDirs } from './describe-log-dirs.ts';
import { updateFeatures } from './features.ts';
import { alterPartitionReassignments, electLeaders, listPartitionReassignments } from './placement.ts';

export const clusterHandlers: readonly Handler[] = [
  apiVersions,
  describeCluster,
  describeLogDirs,
  updateFeatures,
  electLeaders,
  alterPartitionReassignments,
  listPartitionReassignments,
  describeAcls,
  createAcls,
  deleteAcls,
];
