import { basename, dirname } from 'node:path';
import type { Dice } from '../world/dice.ts';
import { MemoryFile } from './memory-file.ts';

export function systemError(code: string, path: string): Error {
  return Object.assign(new Error(`${code}: ${path}`), { code });
}

/** Files by their paths. A new name, or a removal, is sure to outlast the power only once its folder is synced. */
export class MemoryDisk {
  readonly files = new Map<string, MemoryFile>();
  readonly folders = new Set<string>();
  capacityBytes = Infinity;
  readonly #durable = new Map<string, MemoryFile>();

  get usedBytes(): number {
    return [...this.files.values()].reduce((sum, { content }) => sum + content.length, 0);
  }

  get freeBytes(): number {
    return this.capacityBytes === Infinity ? Infinity : Math.max(this.capacityBytes - this.usedBytes, 0);
  }

  find(path: string): MemoryFile {
    const file = this.files.get(path);
    if (!file) throw systemError('ENOENT', path);
    return file;
  }

  create(path: string): MemoryFile {
    if (!this.folders.has(dirname(path))) throw systemError('ENOENT', path);
    if (this.files.has(path)) throw systemError('EEXIST', path);
    return this.files.set(path, new MemoryFile()).get(path)!;
  }

  list(folder: string): string[] {
    if (!this.folders.has(folder)) throw systemError('ENOENT', folder);
    return [...this.folders, ...this.files.keys()]
      .filter((path) => dirname(path) === folder)
      .map((path) => basename(path));
  }

  syncFolder(folder: string): void {
    for (const path of this.#paths()) if (dirname(path) === folder) this.syncName(path);
  }

  syncName(path: string): void {
    if (this.files.has(path)) this.#durable.set(path, this.files.get(path)!);
    else this.#durable.delete(path);
  }

  /** What would be found if the power failed now. This disk stays as it is. */
  afterPowerLoss(dice: Dice): MemoryDisk {
    const disk = new MemoryDisk();
    disk.capacityBytes = this.capacityBytes;
    for (const folder of this.folders) disk.folders.add(folder);
    for (const path of this.#paths()) {
      const file = dice.oneOf([this.files, this.#durable]).get(path);
      if (file) disk.files.set(path, file.afterPowerLoss(dice));
      disk.syncName(path);
    }
    return disk;
  }

  #paths(): Set<string> {
    return new Set([...this.files.keys(), ...this.#durable.keys()]);
  }
}
