import type { Catalog } from '../catalog/catalog.ts';

const BLOCK_SIZE = 1000;

/** Hands out producer ids from blocks reserved in the catalog, so that a restart never repeats one. */
export class ProducerIds {
  readonly #catalog: Catalog;
  #next = 0;
  #end = 0;
  #reserving: Promise<void> | undefined;

  constructor(catalog: Catalog) {
    this.#catalog = catalog;
  }

  async next(): Promise<number> {
    while (this.#next === this.#end) {
      await (this.#reserving ??= this.#reserve().finally(() => (this.#reserving = undefined)));
    }
    return this.#next++;
  }

  async #reserve(): Promise<void> {
    this.#next = await this.#catalog.reserveProducerIds(BLOCK_SIZE);
    this.#end = this.#next + BLOCK_SIZE;
  }
}
