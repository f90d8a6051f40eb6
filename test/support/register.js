// Lets a process, and its worker threads, load TypeScript.
import { register } from 'node:module';

register('./strip-types.js', import.meta.url);
