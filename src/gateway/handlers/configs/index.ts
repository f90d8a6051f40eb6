import type { Handler } from '../../handler.ts';
import { alterConfigs, incrementalAlterConfigs } from './alter-configs.ts';
import { describeConfigs } from './describe-configs.ts';
import { listConfigResources } from './list-config-resources.ts';

export const configHandlers: readonly Handler[] = [
  describeConfigs,
  alterConfigs,
  incrementalAlterConfigs,
  listConfigResources,
];
