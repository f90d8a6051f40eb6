import { createHash } from 'node:crypto';
import type { RecordInput } from '../../../src/protocol/build-batch.ts';

const TYPES = ['page_viewed', 'item_added', 'item_removed', 'order_placed', 'payment_taken', 'search_made'];
const PLACES = ['Berlin', 'Lagos', 'Lima', 'Mumbai', 'Osaka', 'Oslo', 'Perth', 'Toronto'];
const DEVICES = ['android', 'ios', 'macos', 'windows'];

/** A shop's events: the same field names in each, some values from short lists, and ids that do not compress. */
export function jsonEvents(count: number, startMs: number): RecordInput[] {
  return Array.from({ length: count }, (_, index) => {
    const noise = createHash('sha512').update(`${index}`).digest();
    const pick = (choices: string[], at: number) => choices[noise[at]! % choices.length];
    const timestamp = startMs + (index >>> 3);
    const customerId = `customer-${noise.readUInt16BE(16)}`;
    const event = {
      eventId: noise.toString('hex', 0, 16),
      type: pick(TYPES, 18),
      occurredAt: new Date(timestamp).toISOString(),
      customerId,
      context: { device: pick(DEVICES, 19), city: pick(PLACES, 20), appVersion: `4.${noise[21]! % 12}.0` },
      items: Array.from({ length: 1 + (noise[22]! % 3) }, (_, item) => ({
        sku: `SKU-${noise.readUInt16BE(24 + item * 4)}`,
        quantity: 1 + (noise[26 + item * 4]! % 4),
        price: noise[27 + item * 4]! + 0.99,
        currency: 'EUR',
      })),
      isReturning: noise[23]! > 80,
    };
    return { timestamp, key: Buffer.from(customerId), value: Buffer.from(JSON.stringify(event)) };
  });
}
