import { serve } from '../system/worker.ts';
import { openSqliteCatalog } from './sqlite.ts';

serve(openSqliteCatalog);
