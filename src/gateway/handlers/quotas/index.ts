import type { Handler } from '../../handler.ts';
import { alterClientQuotas } from './alter-client-quotas.ts';
import { describeClientQuotas } from './describe-client-quotas.ts';

export const quotaHandlers: readonly Handler[] = [describeClientQuotas, alterClientQuotas];
