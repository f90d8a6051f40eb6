import type { Client } from './client.ts';

export interface Case {
  feature: string;
  title: string;
  /** Fails by throwing. */
  run(client: Client): Promise<void>;
}

/** The cases that make one row of the report. */
export class Feature {
  readonly name: string;
  /** Whether its cases call Varve's admin port. The others suit any broker. */
  readonly needsAdmin: boolean;
  readonly cases: Case[] = [];

  constructor(name: string, { needsAdmin = false } = {}) {
    this.name = name;
    this.needsAdmin = needsAdmin;
  }

  add(title: string, run: Case['run']): void {
    this.cases.push({ feature: this.name, title, run });
  }
}
