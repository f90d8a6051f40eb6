import type { ErrorCode } from '../../protocol/errors.ts';
import type { Producer } from '../runtime/machine.ts';

/** Who a request says that it comes from. */
export interface Sender extends Producer {
  transactionalId: string;
}

/** A step cannot draw a producer id, which is I/O. It returns this, having changed nothing, and is run again with one. */
export const NEEDS_PRODUCER_ID = Symbol('needs a producer id');

/** The id and epoch with which the producer goes on, or why not. */
export type Outcome = Producer | ErrorCode | typeof NEEDS_PRODUCER_ID;
