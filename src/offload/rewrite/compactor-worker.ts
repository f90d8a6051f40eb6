import { systemDisk } from '../../system/disk.ts';
import { serve } from '../../system/worker.ts';
import { Compactor } from './compactor.ts';

serve((folder: string) => new Compactor(systemDisk, folder));
