import { systemDisk } from '../../system/disk.ts';
import { serve } from '../../system/worker.ts';
import { SegmentFiles } from './segment-files.ts';

serve((args: [folder: string, ring: Uint8Array, isCache: boolean]) => new SegmentFiles(systemDisk, ...args));
