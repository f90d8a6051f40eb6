import { fileURLToPath } from 'node:url';

/** The lowest and highest version. An open end is written as 32767. */
export type Versions = [number, number];

export interface Field {
  name: string;
  /** A primitive, or `struct` when `fields` is given. */
  type: string;
  array?: true;
  versions: Versions;
  nullable?: Versions;
  tag?: number;
  default?: string;
  fields?: Field[];
}

export interface Message {
  name: string;
  apiKey?: number;
  versions: Versions;
  firstFlexible: number;
  fields: Field[];
}

export const OPEN_END = 32767;
export const TABLE_PATH = fileURLToPath(new URL('messages.json', import.meta.url));
