import { serve } from '../../system/worker.ts';
import type { GroupedOptions } from './index.ts';
import { createLane } from './open.ts';

serve(({ url, options }: { url: string; options: GroupedOptions }) => createLane(url, options).catalog);
