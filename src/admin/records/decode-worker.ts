import { serve } from '../../system/worker.ts';
import { decode } from './decode.ts';
import type { DecodeThread } from './decoder.ts';

serve((): DecodeThread => ({
  decode: (name, chunk, asked, bytes) =>
    Promise.resolve(decode(name, { ...chunk, records: Buffer.from(bytes) }, asked)),
  close: () => Promise.resolve(),
}));
