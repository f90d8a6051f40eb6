import { Writer } from './writer.ts';

/** Writes one item of an array that may be too long to encode in one go. */
export interface ItemCodec<Item> {
  readonly firstFlexible: number;
  write(writer: Writer, item: Item, version: number): void;
}

/** Items of a message's array, encoded ahead of the message. Any number of messages of that version may share them. */
export class EncodedList<Item> {
  length = 0;
  readonly #codec: ItemCodec<Item>;
  readonly #version: number;
  readonly #writer = new Writer();

  constructor(codec: ItemCodec<Item>, version: number) {
    this.#codec = codec;
    this.#version = version;
    this.#writer.flexible = version >= codec.firstFlexible;
  }

  get sizeBytes(): number {
    return this.#writer.sizeBytes;
  }

  push(item: Item): void {
    this.#codec.write(this.#writer, item, this.#version);
    this.length++;
  }

  writeTo(writer: Writer): void {
    for (const chunk of this.#writer.toChunks()) writer.raw(chunk);
  }
}
