// Unlike `--import tsx`, this also lets worker threads load TypeScript.
import { register } from 'tsx/esm/api';

register();
