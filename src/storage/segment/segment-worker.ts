import { systemDisk } from '../../system/disk.ts';
import { serve } from '../../system/worker.ts';
import { SegmentFiles } from './segment-files.ts';

serve(({ folder, ring }: { folder: string; ring: Uint8Array }) => new SegmentFiles(systemDisk, folder, ring));
