// The memory in which the event loop offers compressed batches to the checking thread.
import { checkRecords, soleBatch, type RecordLimits } from './check-batch.ts';

export const MAX_OFFERS = 256;
export const BOARD_BATCH_BYTES = 8 * 1024 * 1024;

/** Only the thread turns `offered` into `taken`, and only it ends `taken`. */
const State = { none: 0, offered: 1, taken: 2, passed: 3 };
const Control = { newest: 0, bell: 1, isClosed: 2 };
const Field = { start: 0, end: 1, earliest: 2, latest: 3, needsKeys: 4, maxRecordBytes: 5, highest: 6 };
const FIELDS = 8;

export interface BoardMemory {
  control: Int32Array;
  /** One for each slot. */
  states: Int32Array;
  /** FIELDS for each slot. */
  fields: Float64Array;
  batches: SharedArrayBuffer;
}

function allocate(): BoardMemory {
  return {
    control: new Int32Array(new SharedArrayBuffer(4 * Object.keys(Control).length)),
    states: new Int32Array(new SharedArrayBuffer(4 * MAX_OFFERS)),
    fields: new Float64Array(new SharedArrayBuffer(8 * FIELDS * MAX_OFFERS)),
    batches: new SharedArrayBuffer(BOARD_BATCH_BYTES),
  };
}

/** Each of the two threads has one of these over the same memory. */
export class CheckBoard {
  readonly memory: BoardMemory;
  readonly batches: Buffer;

  constructor(memory = allocate()) {
    this.memory = memory;
    this.batches = Buffer.from(memory.batches);
  }

  /** The slot, and `batches` from `start` to `end`, must stay as they are for as long as it `isTaken` or offered. */
  offer(slot: number, start: number, end: number, limits: RecordLimits): void {
    const { control, states, fields } = this.memory;
    const at = slot * FIELDS;
    fields[at + Field.start] = start;
    fields[at + Field.end] = end;
    fields[at + Field.earliest] = limits.earliest;
    fields[at + Field.latest] = limits.latest;
    fields[at + Field.needsKeys] = Number(limits.needsKeys);
    fields[at + Field.maxRecordBytes] = limits.maxRecordBytes;
    control[Control.newest] = slot;
    Atomics.store(states, slot, State.offered);
  }

  /** Ends an offer. Returns the highest time in its batch if the thread has found the records good. */
  withdraw(slot: number): number | undefined {
    const { states, fields } = this.memory;
    const state = Atomics.compareExchange(states, slot, State.offered, State.none);
    return state === State.passed ? fields[slot * FIELDS + Field.highest] : undefined;
  }

  isTaken(slot: number): boolean {
    return Atomics.load(this.memory.states, slot) === State.taken;
  }

  wake(): void {
    Atomics.add(this.memory.control, Control.bell, 1);
    Atomics.notify(this.memory.control, Control.bell);
  }

  close(): void {
    Atomics.store(this.memory.control, Control.isClosed, 1);
    this.wake();
  }

  /** The checking thread's work. It blocks until the board is closed. */
  run(): void {
    const { control } = this.memory;
    for (;;) {
      const bell = Atomics.load(control, Control.bell);
      if (Atomics.load(control, Control.isClosed)) return;
      if (!this.checkNewest()) Atomics.wait(control, Control.bell, bell);
    }
  }

  /** The event loop starts from the oldest, so the two seldom work on the same batch. False if none is on offer. */
  checkNewest(): boolean {
    const { control, states } = this.memory;
    let slot = states.lastIndexOf(State.offered, control[Control.newest]);
    if (slot < 0) slot = states.lastIndexOf(State.offered);
    if (slot < 0) return false;
    if (Atomics.compareExchange(states, slot, State.offered, State.taken) === State.offered) {
      Atomics.store(states, slot, this.#check(slot * FIELDS) ? State.passed : State.none);
    }
    return true;
  }

  #check(at: number): boolean {
    const { fields } = this.memory;
    try {
      const records = this.batches.subarray(fields[at + Field.start], fields[at + Field.end]);
      fields[at + Field.highest] = checkRecords(soleBatch(records), {
        earliest: fields[at + Field.earliest]!,
        latest: fields[at + Field.latest]!,
        needsKeys: fields[at + Field.needsKeys] === 1,
        maxRecordBytes: fields[at + Field.maxRecordBytes]!,
      }).highest;
      return true;
    } catch {
      // The event loop checks the batch again, and so meets the same fault in its place among the other checks.
      return false;
    }
  }
}
