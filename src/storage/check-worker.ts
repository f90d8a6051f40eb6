import { serve } from '../system/worker.ts';
import type { CheckThread } from './check-ahead.ts';
import { CheckBoard, type BoardMemory } from './check-board.ts';

serve((memory: BoardMemory): CheckThread => ({
  run: () => Promise.resolve(new CheckBoard(memory).run()),
  close: () => Promise.resolve(),
}));
